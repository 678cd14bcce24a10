#include <iostream>
#include <utility>

#include "cli/commands.h"
#include "cli/environment.h"
#include "core/device/gpu_list.h"
#include "core/device/platform.h"
#include "image/capability.h"
#include "ptx-jit/client/translator.h"
#include "support/host.h"
#include "support/printable.h"
#include "support/text.h"

namespace transom::cli {
namespace {

void print_row(std::string_view label, std::string_view value) {
  std::cout << text("{:<12}{}\n", label, printable(value));
}

void print_gpus(std::vector<std::string>& problems) {
  core::Platform platform = core::choose_platform();
  std::error_code error;
  print_row("ROCr", text("{} ({})", std::filesystem::weakly_canonical(platform.rocr, error).string(),
                         platform.is_own_rocr ? "Transom's own" : "the system's"));
  if (!platform.why_no_real_gpu.empty() && !platform.emulated_gpus.empty()) {
    print_row("Hardware", "none: " + std::exchange(platform.why_no_real_gpu, {}));
  }
  core::start_platform(platform, [](hsa_agent_t, uint64_t) {});
  int usable = 0;
  for (const hsa::Gpu* listed : core::in_device_order(hsa::system().gpus)) {
    const hsa::Gpu& gpu = *listed;
    const auto description = text("{}: {}, {} compute units, {} MiB", gpu.product, gpu.isa, gpu.compute_units,
                                  gpu.memory_bytes >> 20);
    if (const auto cause = core::why_unusable(gpu)) {
      print_row("Skipped", text("{}; {}", description, *cause));
    } else {
      print_row(text("GPU {}", usable++), description);
    }
  }
  if (usable == 0)
    problems.push_back("no GPU can be used; the supported ones are " + join(jit::gpu_names(), ", "));
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES"))
    print_row("Visible", text("CUDA_VISIBLE_DEVICES={}", visible));
}

}  // namespace

int print_info() {
  std::vector<std::string> problems;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      problems.emplace_back(error.what());
    }
  };
  print_row("Transom", text("{} in {}", TRANSOM_VERSION, library_directory().string()));
  attempt([] {
    const auto requested = core::requested_capability();
    print_row("Reports",
              "compute capability " + (requested ? image::capability_text(*requested)
                                                 : "8.9, or 12.0 or 12.1 if a program's PTX needs that"));
  });
  attempt([] { print_row("Compiler", jit::compiler_version()); });
  attempt([] { print_row("Cache", describe_cache()); });
  attempt([&] { print_gpus(problems); });
  attempt(injected_environment);
  for (const std::string& problem : problems) print_row("Problem", problem);
  return problems.empty() ? 0 : kFailed;
}

}  // namespace transom::cli
