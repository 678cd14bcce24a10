// What Transom's other libraries need of its driver, and CUDA's API lacks. cuGetExportTable gives it.
#pragma once
#include "stubs/cuda_driver.h"

namespace transom::driver {

inline constexpr CUuuid kOwnTableId{"Transom table 1"};

// Each function returns a CUresult, and needs no cuInit.
struct OwnTable {
  int (*get_compute_capability)(unsigned* capability);
};

}  // namespace transom::driver
