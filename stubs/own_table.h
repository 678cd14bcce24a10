// What Transom's other libraries need of its driver, and CUDA's API lacks. cuGetExportTable gives it.
#pragma once
#include <array>
#include <chrono>
#include <string>

#include "stubs/cuda_driver.h"

namespace transom::stubs {

inline constexpr CUuuid kOwnTableId{"Transom table 1"};

struct WatchedKernel {
  std::string name;
  std::array<uint32_t, 3> grid, block;
  uint32_t static_shared_bytes, dynamic_shared_bytes, local_bytes;
  int device;
  uint64_t context, stream;
  uint32_t number = 0;  // The watcher's.
  std::chrono::steady_clock::time_point start, end;
};

// Both are called under the driver's locks.
struct KernelWatcher {
  uint32_t (*number_launch)();
  void (*on_end)(const WatchedKernel& kernel);
};

// Each function returns a CUresult, and needs no cuInit.
struct OwnTable {
  int (*get_compute_capability)(unsigned* capability);
  // If the thread's current context is a primary one, even one that has been reset, gives its device.
  int (*get_primary_device)(CUdevice* device);
  // Tells the watchers of the kernels that have ended, and has later launches go to this one, or to none.
  int (*watch_kernels)(const KernelWatcher* watcher);
};

}  // namespace transom::stubs
