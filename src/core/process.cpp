#include "core/process.h"

#include <pthread.h>

#include "core/base/backoff.h"
#include "core/base/phase.h"
#include "core/code/native_code.h"
#include "core/code/only_sass.h"
#include "core/code/quirks.h"
#include "core/device/device_list.h"
#include "core/device/emulator_checks.h"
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

// A kernel that is still running may be about to go wrong, or may never end.
void let_kernels_finish() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  for (const auto& context : all_objects<Context>()) {
    for (const auto& stream : context->streams.all()) {
      wait_until([&] {
        return stream->is_idle() || context->sticky_error->code() != 0 ||
               std::chrono::steady_clock::now() > deadline;
      });
    }
  }
}

// Registered after ROCr was loaded, so it runs before ROCr's own static destructors.
void finish(int status, void* /*data*/) {
  if (!is_running()) return;
  if (is_checking_memory()) let_kernels_finish();
  for (const auto& context : all_objects<Context>()) context->services.print_messages();
  record_finished_kernels();
  warn_of_unused_overrides();
  release_sass_message();
  enter_phase(Phase::kExiting);
  // glibc goes on with the remaining handlers, and ends with the later status.
  if (status == 0 && has_memory_error()) std::exit(recording::kMemoryErrorStatus);
}

void start() {
  warn_of_idle_settings();
  check_settings();
  // A child has none of ROCr's threads, and the kernel driver does not know it.
  pthread_atfork(nullptr, nullptr, [] { enter_phase(Phase::kForked); });
  hsa::free_some_memory = release_idle_memory;
  hooks = {.on_device_used = share_managed_memory_with,
           .on_context_destroyed = release_allocations_of,
           .on_stream_retired = abandon_capture};
  start_platform(choose_platform(), on_memory_fault);
  find_devices();
  apply_program_quirks();
  make_primary_contexts();
  on_exit(finish, nullptr);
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
        recording::add_failure("cuInit", error.code(), error.what());
        return error.code();
      }
    }();
    if (failure != 0) fail(failure);
  }
  require_running();
}

}  // namespace transom::core
