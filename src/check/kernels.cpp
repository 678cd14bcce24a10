#include "check/kernels.h"

#include <algorithm>

#include "check/parallel.h"
#include "image/bytes.h"
#include "image/capability.h"
#include "image/known_builds.h"
#include "support/text.h"

namespace transom::check {
namespace {

constexpr uint64_t kMaxThreads = 1024;

std::pair<Kind, const char*> kind_and_remedy(const jit::Error& error) {
  switch (error.kind()) {
    case jit::Error::Kind::kCompilerFailed:
      return {Kind::kCompilerFailed,
              "allow it more memory or time; if it still fails, report it with the file"};
    case jit::Error::Kind::kPastLimit:
    case jit::Error::Kind::kPastGpuLimit: return {Kind::kLimit, "make the kernel or its data smaller"};
    case jit::Error::Kind::kUnsupported:
      return {Kind::kUnsupportedInstruction,
              "only a launch of these kernels fails; avoid them, or get a build with PTX for compute_80"};
    case jit::Error::Kind::kUnresolvedSymbol:
      return {Kind::kUnresolvedSymbol,
              "check the linked program, and embed PTX in the object that has the definition"};
    default: return {Kind::kInvalidPtx, "correct the PTX, or generate it again"};
  }
}

void check_limits(const jit::KernelInterface& kernel, const jit::Gpu& gpu, std::vector<Finding>& findings) {
  uint64_t threads = 1;
  for (const uint32_t size : kernel.required_block) threads = std::min(threads * size, kMaxThreads + 1);
  if (threads > kMaxThreads) {
    findings.push_back({Severity::kError,
                        Kind::kLimit,
                        text("a kernel requires blocks of more than {} threads", kMaxThreads),
                        "use smaller blocks",
                        {},
                        {kernel.name}});
  }
  if (kernel.static_shared_bytes > gpu.shared_bytes) {
    findings.push_back(
        {Severity::kWarning,
         Kind::kLimit,
         text("a kernel has more shared memory than the {} bytes of {}, so the rest is slow, in "
              "global memory",
              gpu.shared_bytes, gpu.name),
         "use less shared memory in each block",
         {},
         {kernel.name}});
  }
}

void analyse(Analysis& analysis, const jit::Gpu* gpu) try {
  const jit::Source& source = analysis.module->source;
  jit::ModuleInterface interface = jit::describe(source);
  analysis.target = interface.target;
  analysis.kernels = std::move(interface.kernels);
  if (gpu == nullptr || analysis.kernels.empty()) return;
  for (const jit::KernelInterface& kernel : analysis.kernels) check_limits(kernel, *gpu, analysis.findings);
  for (const jit::KernelProblem& problem : jit::check(source, std::string(gpu->name)))
    analysis.findings.push_back(finding_of({problem.kind, problem.message}, problem.kernel));
} catch (const jit::Error& error) {
  if (error.kind() == jit::Error::Kind::kCompilerMissing) throw;
  analysis.findings.push_back(finding_of(error, ""));
} catch (const image::Malformed& error) {
  analysis.findings.push_back({Severity::kError, Kind::kUnreadable, error.what(), "get an intact copy"});
} catch (const std::bad_alloc&) {
  analysis.findings.push_back(
      {Severity::kError, Kind::kUnreadable,
       text("there is not enough memory for a module of {} bytes", analysis.module->bytes),
       "allow more memory, or use fewer --jobs"});
}

Finding too_late_a_target(const Analysis& analysis, const CudaFile& file) {
  Finding finding{Severity::kError,
                  Kind::kNoPtx,
                  text("the module's PTX is for compute_{}, and the GPU reports compute capability {}",
                       analysis.target, image::capability_text(file.capability)),
                  "run the program with " + image::capability_flag(analysis.target),
                  {file.name}};
  for (const jit::KernelInterface& kernel : analysis.kernels) finding.names.insert(kernel.name);
  return finding;
}

}  // namespace

Finding finding_of(const jit::Error& error, const std::string& kernel) {
  const auto [kind, remedy] = kind_and_remedy(error);
  Finding finding{Severity::kError, kind, error.what(), remedy};
  if (!kernel.empty()) finding.names.insert(kernel);
  // Without its line and column, one message serves every kernel that has the same instruction.
  const size_t end = finding.message.find(": ");
  if (kind != Kind::kInvalidPtx && finding.message.starts_with("PTX") && end != std::string::npos) {
    finding.place = finding.message.substr(0, end);
    finding.message.erase(0, end + 2);
  }
  return finding;
}

Analyses analyse_modules(const std::vector<Survey>& surveys, const jit::Gpu* gpu, unsigned jobs) {
  Analyses analyses;
  std::multimap<uint64_t, Analysis*, std::greater<>> by_size;
  for (const Survey& survey : surveys) {
    for (const CudaFile& file : survey.files) {
      for (const Module& module : file.modules()) {
        const auto [entry, is_new] = analyses.try_emplace(module.source.digest, &module);
        if (is_new) by_size.emplace(module.bytes, &entry->second);
      }
    }
  }
  const std::vector<std::pair<uint64_t, Analysis*>> order(by_size.begin(), by_size.end());
  run_in_parallel("Reading modules", order.size(), jobs,
                  [&](size_t index) { analyse(*order[index].second, gpu); });
  return analyses;
}

void record_kernels(const Analyses& analyses, Survey& survey) {
  for (const CudaFile& file : survey.files) {
    const auto& [name, binary, capability] = file;
    // With separate compilation, the linked SASS repeats the kernels of the objects' PTX.
    std::set<std::string> only_sass = binary->sass_kernels;
    for (const Module& module : file.modules()) {
      const Analysis& analysis = analyses.at(module.source.digest);
      ++survey.modules;
      survey.kernels += analysis.kernels.size();
      for (const jit::KernelInterface& kernel : analysis.kernels) only_sass.erase(kernel.name);
      if (analysis.target > capability && !analysis.kernels.empty())
        survey.findings.add(too_late_a_target(analysis, file));
      for (Finding finding : analysis.findings) {
        finding.files = {name};
        survey.findings.add(std::move(finding));
      }
    }
    if (binary->no_ptx.empty() || (only_sass.empty() && !binary->modules.empty())) continue;
    const std::string message = image::with_known_remedy(binary->no_ptx, name);
    const size_t remedy = message.find("; ");
    survey.findings.add({Severity::kError,
                         Kind::kNoPtx,
                         message.substr(0, remedy),
                         message.substr(remedy + 2),
                         {name},
                         std::move(only_sass)});
  }
}

}  // namespace transom::check
