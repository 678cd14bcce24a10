#include "core/process.h"

#include <pthread.h>

#include <charconv>

#include "core/context.h"
#include "core/device.h"
#include "core/faults.h"
#include "core/gpu_list.h"
#include "core/kernel_times.h"
#include "core/native_code.h"
#include "core/platform.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::core {
namespace {

enum class Phase { kNotStarted, kRunning, kForked, kExiting };
std::atomic<Phase> phase = Phase::kNotStarted;

struct ExitGate : std::shared_mutex {};

using Devices = std::vector<std::unique_ptr<Device>>;

// As CUDA does, keeps the entries of CUDA_VISIBLE_DEVICES that come before the first invalid one.
std::vector<const hsa::Gpu*> visible_among(const std::vector<const hsa::Gpu*>& gpus) {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (list == nullptr) return gpus;
  std::vector<const hsa::Gpu*> visible;
  for (std::string entry : split(list, ',')) {
    std::erase(entry, ' ');
    std::vector<const hsa::Gpu*> named;
    size_t index = 0;
    if (entry.starts_with("GPU-")) {
      std::ranges::copy_if(gpus, std::back_inserter(named),
                           [&](const hsa::Gpu* gpu) { return uuid_text(uuid_of(*gpu)).starts_with(entry); });
    } else if (std::from_chars(entry.data(), entry.data() + entry.size(), index).ec == std::errc() &&
               index < gpus.size()) {
      named.push_back(gpus[index]);
    }
    if (named.size() != 1) break;
    require(std::ranges::count(visible, named[0]) == 0, "CUDA_VISIBLE_DEVICES names a GPU twice",
            CUDA_ERROR_INVALID_DEVICE);
    visible.push_back(named[0]);
  }
  require(!visible.empty(), "CUDA_VISIBLE_DEVICES hides every GPU", CUDA_ERROR_NO_DEVICE);
  return visible;
}

std::vector<const hsa::Gpu*> usable_gpus() {
  std::vector<const hsa::Gpu*> usable;
  std::vector<std::string> refusals;
  for (const hsa::Gpu* gpu : in_device_order(hsa::system().gpus)) {
    if (const auto cause = why_unusable(*gpu)) {
      refusals.push_back(text("cannot use {}: {}", name_of(*gpu), *cause));
    } else {
      usable.push_back(gpu);
    }
  }
  if (usable.empty())
    fail(CUDA_ERROR_NO_DEVICE, refusals.empty() ? "ROCr has found no GPU" : join(refusals, "; "));
  for (const std::string& refusal : refusals) log::warning(refusal);
  return usable;
}

// Registered after ROCr was loaded, so it runs before ROCr's own static destructors.
void on_exit() {
  if (phase != Phase::kRunning) return;
  for (const auto& context : all_objects<Context>()) context->services.print_messages();
  record_finished_kernels();
  warn_of_unused_overrides();
  phase = Phase::kExiting;
  immortal<ExitGate>().lock();
}

void start() {
  requested_capability();
  driver_version();
  specialisation_settings();
  // A child has none of ROCr's threads, and the kernel driver does not know it.
  pthread_atfork(nullptr, nullptr, [] { phase = Phase::kForked; });
  start_platform(choose_platform(), on_memory_fault);
  auto& found = immortal<Devices>();
  for (const hsa::Gpu* gpu : visible_among(usable_gpus())) {
    found.push_back(std::make_unique<Device>(found.size(), *gpu));
  }
  std::atexit(on_exit);
  phase = Phase::kRunning;
  // Without interrupts, ROCr hears of no fault at all.
  if (setting("HSA_ENABLE_INTERRUPT") == "0") watch_for_unreported_faults();
}

}  // namespace

void initialize() {
  if (phase == Phase::kNotStarted) {
    static const int failure = [] {
      try {
        start();
        return 0;
      } catch (const ApiError& error) {
        log::error(error.what());
        return error.code();
      }
    }();
    if (failure != 0) fail(failure);
  }
  require_running();
}

bool is_running() { return phase == Phase::kRunning; }

void require_running() {
  switch (phase.load()) {
    case Phase::kRunning: return;
    case Phase::kNotStarted: fail(CUDA_ERROR_NOT_INITIALIZED);
    case Phase::kExiting: fail(CUDA_ERROR_DEINITIALIZED);
    case Phase::kForked:
      fail(CUDA_ERROR_NOT_INITIALIZED,
           "CUDA was initialised before this process was forked; fork first, or exec");
  }
}

const Devices& devices() { return immortal<Devices>(); }

Device& device_at(int ordinal) {
  if (ordinal < 0 || ordinal >= std::ssize(devices())) {
    fail(CUDA_ERROR_INVALID_DEVICE,
         text("there is no device {}; the last is {}", ordinal, devices().size() - 1));
  }
  return *devices()[ordinal];
}

std::shared_lock<std::shared_mutex> hold_off_exit() {
  return std::shared_lock<std::shared_mutex>(immortal<ExitGate>());
}

}  // namespace transom::core
