// The driver's life in a process: cuInit, fork and exit.
#pragma once
#include <memory>
#include <shared_mutex>
#include <vector>

namespace transom::core {

class Device;

// Only the first call does anything; later ones repeat its result.
void initialize();
// Throws unless the driver is initialised, in this process, and the process is not yet exiting.
void require_running();
bool is_running();

const std::vector<std::unique_ptr<Device>>& devices();
Device& device_at(int ordinal);

// Keeps ROCr alive for a background thread. Once the process is exiting, it never returns.
std::shared_lock<std::shared_mutex> hold_off_exit();

}  // namespace transom::core
