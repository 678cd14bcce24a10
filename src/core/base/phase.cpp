#include "core/base/phase.h"

#include <atomic>

#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

std::atomic<Phase> phase = Phase::kNotStarted;

struct ExitGate : std::shared_mutex {};

}  // namespace

Phase current_phase() { return phase; }

void enter_phase(Phase next) {
  phase = next;
  if (next == Phase::kExiting) immortal<ExitGate>().lock();
}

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

std::shared_lock<std::shared_mutex> hold_off_exit() {
  return std::shared_lock<std::shared_mutex>(immortal<ExitGate>());
}

}  // namespace transom::core
