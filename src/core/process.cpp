#include "core/process.h"

#include <pthread.h>

#include "core/base/phase.h"
#include "core/code/native_code.h"
#include "core/device/device_list.h"
#include "core/graph/capture.h"
#include "core/launch/kernel_times.h"
#include "core/memory/allocation.h"
#include "core/stream/faults.h"
#include "core/stream/hooks.h"
#include "core/stream/primary_context.h"
#include "support/log.h"
#include "support/settings.h"

namespace transom::core {
namespace {

// Registered after ROCr was loaded, so it runs before ROCr's own static destructors.
void on_exit() {
  if (!is_running()) return;
  for (const auto& context : all_objects<Context>()) context->services.print_messages();
  record_finished_kernels();
  warn_of_unused_overrides();
  enter_phase(Phase::kExiting);
}

void start() {
  warn_of_idle_settings();
  check_settings();
  // A child has none of ROCr's threads, and the kernel driver does not know it.
  pthread_atfork(nullptr, nullptr, [] { enter_phase(Phase::kForked); });
  hooks = {.on_context_destroyed = release_allocations_of, .on_stream_retired = abandon_capture};
  start_platform(choose_platform(), on_memory_fault);
  find_devices();
  make_primary_contexts();
  std::atexit(on_exit);
  enter_phase(Phase::kRunning);
  // Without interrupts, ROCr hears of no fault at all.
  if (environment("HSA_ENABLE_INTERRUPT") == "0") watch_for_unreported_faults();
}

}  // namespace

void initialize() {
  if (current_phase() == Phase::kNotStarted) {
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

}  // namespace transom::core
