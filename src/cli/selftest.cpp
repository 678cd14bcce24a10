// Runs the checks of tests/selftest, each in a process of its own, and writes the report. docs/selftest.md
// describes its format.
#include <fcntl.h>
#include <sys/utsname.h>

#include <cstring>
#include <iostream>
#include <nlohmann/json.hpp>
#include <regex>

#include "cli/commands.h"
#include "cli/environment.h"
#include "cli/selftest_status.h"
#include "cli/supervised.h"
#include "core/device/gpu_list.h"
#include "core/device/platform.h"
#include "support/files.h"
#include "support/host.h"
#include "support/printable.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::cli {
namespace {

using Json = nlohmann::ordered_json;
using Seconds = std::chrono::duration<double>;

constexpr int kReportVersion = 1;
constexpr size_t kMaxDetailLines = 20;
constexpr size_t kMaxLineBytes = 400;
// No check starts once this many times a check's limit have passed.
constexpr int kLimitsInAll = 5;

// A folder's name may tell who the user is, so only the last part of a path stays.
std::string without_folders(std::string line) {
  // These may have spaces, at which the pattern below would stop.
  for (const std::string& folder : {library_directory().string(), cache_directory().value_or("").string(),
                                    environment("HOME").value_or("")}) {
    for (size_t at = 0; folder.size() > 1 && (at = line.find(folder)) != std::string::npos;)
      line.replace(at, folder.size(), "...");
  }
  static const std::regex folders(R"((^|[\s'"(=:,]|\.\.\.)/[^\s'"]*/)");
  return std::regex_replace(line.substr(0, kMaxLineBytes), folders, "$1.../");
}

Json detail_lines(const std::string& output) {
  Json lines = Json::array();
  for (const std::string& line : split(output, '\n')) {
    if (!line.empty() && lines.size() < kMaxDetailLines) lines.push_back(printable(without_folders(line)));
  }
  return lines;
}

int print_hardware() {
  const core::Platform platform = core::choose_platform();
  std::error_code error;
  Json hardware{{"emulated", !platform.emulated_gpus.empty()},
                {"rocr", std::filesystem::weakly_canonical(platform.rocr, error).filename().string()},
                {"rocr_is_transoms", platform.is_own_rocr},
                {"gpus", Json::array()}};
  // If ROCr does not start, the first line still tells this much.
  std::cout << hardware << '\n' << std::flush;
  core::start_platform(platform, [](hsa_agent_t, uint64_t) {});
  for (const hsa::Gpu* listed : core::in_device_order(hsa::system().gpus)) {
    const hsa::Gpu& gpu = *listed;
    hardware["gpus"].push_back({{"isa", gpu.isa},
                                {"product", printable(gpu.product)},
                                {"compute_units", gpu.compute_units},
                                {"memory_mib", gpu.memory_bytes >> 20},
                                {"usable", !core::why_unusable(gpu)}});
  }
  std::cout << hardware << '\n' << std::flush;
  return 0;
}

int print_compiler() {
  std::cout << jit::compiler_version() << '\n';
  return 0;
}

std::string amdgpu_version() try {
  const std::string line = read_file("/sys/module/amdgpu/version");
  return printable(line.substr(0, line.find('\n')));
} catch (const std::system_error&) {
  return {};  // Only a driver that was built apart from the kernel has one.
}

// Those of Transom and of ROCr, but for any that names a file.
Json settings_in_force() {
  Json settings = Json::object();
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const size_t equals = variable.find('=');
    const std::string name(variable.substr(0, equals));
    const bool is_path = variable.find('/') != std::string_view::npos ||
                         std::ranges::any_of(kSettings, [&](const Setting& row) {
                           return row.kind == Setting::kPath && row.variable == name;
                         });
    if (name.starts_with("TRANSOM_") || name.starts_with("HSA_"))
      settings[printable(name)] = is_path ? "(a path)" : printable(variable.substr(equals + 1));
  }
  return settings;
}

Json describe_machine(Seconds time_limit) {
  utsname system{};
  uname(&system);
  const Json compiler = detail_lines(run_supervised(print_compiler, time_limit).output);
  Json machine{{"transom", TRANSOM_VERSION},
               {"compiler", compiler.empty() ? Json("") : compiler[0]},
               {"kernel", printable(system.release)},
               {"amdgpu", amdgpu_version()},
               {"settings", settings_in_force()}};
  const Outcome hardware = run_supervised(print_hardware, time_limit);
  for (const std::string& line : split(hardware.output, '\n')) {
    if (const Json facts = Json::parse(line, nullptr, false); facts.is_object()) machine.update(facts);
  }
  machine["messages"] = detail_lines(hardware.errors);
  return machine;
}

Outcome run_checker(std::vector<std::string> arguments, Seconds time_limit) {
  arguments.insert(arguments.begin(), library_directory() / "transom-selftest");
  return run_supervised([&] { return run(arguments); }, time_limit);
}

std::vector<std::string> chosen_checks(const SelftestOptions& options) {
  const Outcome listing = run_checker({}, Seconds(60));
  if (listing.ending != Outcome::Ending::kExited || listing.number != 0)
    throw std::runtime_error("cannot list the checks: " +
                             listing.errors.substr(0, listing.errors.find('\n')));
  std::vector<std::string> names = split(listing.output, '\n');
  const auto is_in = [](const std::string& name, const std::string& part) {
    return name.find(part) != std::string::npos;
  };
  for (const std::string& part : options.only) {
    if (std::ranges::none_of(names, [&](const std::string& name) { return is_in(name, part); }))
      throw std::runtime_error(text("no check has '{}' in its name", part));
  }
  std::erase_if(names, [&](const std::string& name) {
    return name.empty() ||
           (!options.only.empty() && std::ranges::none_of(options.only, std::bind_front(is_in, name)));
  });
  return names;
}

Json run_check(const std::string& name, const SelftestOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  const Outcome outcome =
      run_checker({name, options.is_quick ? "quick" : "full"}, Seconds(options.time_limit));
  const Seconds taken = std::chrono::steady_clock::now() - start;
  const bool has_crashed = outcome.ending == Outcome::Ending::kCrashed;
  const std::string_view result = outcome.ending == Outcome::Ending::kTimedOut ? "timed out"
                                  : has_crashed                                ? "crashed"
                                  : outcome.number == 0                        ? "passed"
                                  : outcome.number == kCheckSkipped            ? "skipped"
                                                                               : "failed";
  const std::string cause = has_crashed ? text("signal {}\n", outcome.number) : "";
  return {{"name", name},
          {"result", result},
          {"seconds", std::round(taken.count() * 10) / 10},
          {"details", detail_lines(cause + outcome.output)},
          {"messages", detail_lines(outcome.errors)}};
}

bool is_good(const Json& check) { return check["result"] == "passed" || check["result"] == "skipped"; }

void print_check(const Json& check) {
  std::cout << text("{:<34}{}\n", check["name"].get<std::string>(), check["result"].get<std::string>());
  if (is_good(check)) return;
  for (const char* part : {"details", "messages"}) {
    for (const Json& line : check.value(part, Json::array()))
      std::cout << "    " << line.get<std::string>() << '\n';
  }
}

}  // namespace

int selftest(const SelftestOptions& options) {
  injected_environment();
  const auto deadline = std::chrono::steady_clock::now() + Seconds(kLimitsInAll * options.time_limit);
  Json report{{"version", kReportVersion},
              {"passed", false},
              {"quick", options.is_quick},
              {"machine", Json::object()},
              {"checks", Json::array()}};
  Json& checks = report["checks"];
  for (const std::string& name : chosen_checks(options))
    checks.push_back({{"name", name}, {"result", "not run"}});
  // The file is always whole, so that it names the check that took the machine down.
  const auto save = [&] {
    write_file(options.output, report.dump(2) + "\n");
    fsync(FileDescriptor(open(options.output.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)).get());
  };
  save();
  report["machine"] = describe_machine(Seconds(options.time_limit));
  for (Json& check : checks) {
    if (std::chrono::steady_clock::now() < deadline) {
      check["result"] = "running";
      save();
      check = run_check(check["name"], options);
    }
    print_check(check);
  }
  const auto good = static_cast<size_t>(std::ranges::count_if(checks, is_good));
  report["passed"] = good == checks.size();
  save();
  std::cout << text("{} of {} checks {}{}. The report is {}.\n",
                    good == checks.size() ? good : checks.size() - good, checks.size(),
                    good == checks.size() ? "passed or did not apply" : "did not pass",
                    report["machine"].value("emulated", false) ? ", on an emulated GPU" : "", options.output);
  return good == checks.size() ? 0 : kFailed;
}

}  // namespace transom::cli
