// Where the driver is in its life in this process.
#pragma once
#include <shared_mutex>

namespace transom::core {

enum class Phase { kNotStarted, kRunning, kForked, kExiting };

Phase current_phase();
// Entering kExiting waits for the background threads that hold off the exit.
void enter_phase(Phase next);

inline bool is_running() { return current_phase() == Phase::kRunning; }
// Throws unless the driver is initialised, in this process, and the process is not yet exiting.
void require_running();

// Keeps ROCr alive for a background thread. Once the process is exiting, it never returns.
std::shared_lock<std::shared_mutex> hold_off_exit();

}  // namespace transom::core
