#include "ptx-jit/inspection.h"

#include <llvm/IR/Verifier.h>

#include "ptx-jit/client/translator.h"
#include "support/printable.h"
#include "support/text.h"

namespace transom::jit {
namespace {

[[noreturn]] void refuse_setting(const std::string& reason) {
  throw Error(Error::Kind::kCompilerFailed, "TRANSOM_PASSES: " + reason);
}

const PassName* find_pass(std::span<const PassName> passes, std::string_view name) {
  const auto found = std::ranges::find(passes, name, &PassName::name);
  if (found != passes.end()) return &*found;
  std::vector<std::string> names;
  for (const PassName& pass : passes) names.emplace_back(pass.name);
  refuse_setting(text("there is no pass '{}'; the passes are {}", name, join(names, ", ")));
}

// Takes `NAME`, `FIRST..LAST`, `all`, or a kind.
std::vector<PassName> choose_passes(std::span<const PassName> passes, llvm::StringRef choice) {
  std::vector<PassName> chosen;
  llvm::copy_if(passes, std::back_inserter(chosen), [&](const PassName& pass) {
    return choice == "all" || choice == llvm::StringRef(name_of(pass.kind));
  });
  if (!chosen.empty()) return chosen;
  const auto [first_name, last_name] = choice.split("..");
  const PassName* first = find_pass(passes, first_name);
  const PassName* last = choice.contains("..") ? find_pass(passes, last_name) : first;
  if (last < first) refuse_setting(text("{} comes after {}", first->name, last->name));
  return {first, last + 1};
}

}  // namespace

std::string_view name_of(PassKind kind) {
  constexpr std::string_view kNames[] = {"required", "semantics", "optimisation", "remedy"};
  return kNames[static_cast<size_t>(kind)];
}

void verify(const llvm::Module& module, std::string_view step) {
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  if (!llvm::verifyModule(module, &stream)) return;
  std::ranges::replace(complaint, '\n', ' ');
  throw Error(Error::Kind::kCompilerFailed,
              text("the translator made invalid IR in '{}': {:.400}", step, complaint));
}

Inspection::Inspection(std::string_view setting, std::span<const PassName> passes) {
  std::vector<PassName> steps{{kLowering, PassKind::kRequired}};
  llvm::append_range(steps, passes);
  for (const llvm::StringRef written : llvm::split(setting, ',')) {
    const llvm::StringRef item = written.trim();
    const auto [key, value] = item.split('=');
    if (item == "verify") {
      verifies_ = true;
    } else if (item == "time") {
      times_ = true;
    } else if (item == "schedule-all") {
      schedules_all_ = true;
    } else if (key == "llvm" && value.starts_with('-')) {
      llvm_options_.emplace_back(value);
    } else if (key == "dump") {
      for (const PassName& pass : choose_passes(steps, value)) dumped_.insert(pass.name);
    } else if (key == "skip") {
      const std::vector<PassName> chosen = choose_passes(steps, value);
      const auto is_required = [](const PassName& pass) { return pass.kind == PassKind::kRequired; };
      if (llvm::all_of(chosen, is_required))
        refuse_setting(text("there would be no code without {}, so it cannot be skipped", chosen[0].name));
      for (const PassName& pass : chosen) {
        if (!is_required(pass)) skipped_.insert(pass.name);
      }
    } else if (!item.empty()) {
      refuse_setting(text("'{}' is none of verify, time, schedule-all, dump=PASS, skip=PASS and llvm=-OPTION",
                          item.str()));
    }
  }
}

void Inspection::after(std::string_view step, const llvm::Module& module, bool has_run) {
  if (has_run) note_time(step);
  if (step == kLowering || (has_run && verifies_)) verify(module, step);
  if (dumped_.contains(step)) {
    llvm::raw_string_ostream stream(dumps_);
    stream << "; transom: after " << step << (has_run ? "" : ", which did not run") << '\n' << module;
  }
  start_ = Clock::now();
}

void Inspection::note_time(std::string_view step) {
  const std::chrono::duration<double, std::milli> taken = Clock::now() - start_;
  if (times_) timings_ += text("{:10.2f} ms  {}\n", taken.count(), step);
}

std::string Inspection::report(std::string_view subject) const {
  return times_ ? text("{}transom: times for {}\n{}", dumps_, printable(subject), timings_) : dumps_;
}

}  // namespace transom::jit
