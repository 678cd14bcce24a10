// What Transom's other libraries need of its driver, and CUDA's API lacks. cuGetExportTable gives it.
#pragma once
#include "stubs/cuda_driver.h"

namespace transom::stubs {

inline constexpr CUuuid kOwnTableId{"Transom table 1"};

// Each function returns a CUresult, and needs no cuInit.
struct OwnTable {
  int (*get_compute_capability)(unsigned* capability);
  // If the thread's current context is a primary one, even one that has been reset, gives its device.
  int (*get_primary_device)(CUdevice* device);
};

}  // namespace transom::stubs
