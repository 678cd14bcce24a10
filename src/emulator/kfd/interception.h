#pragma once
#include <vector>

#include "emulator/gpu_model.h"

namespace transom::emulator {

// Makes this ROCr find these GPUs, in place of whatever the kernel has. Throws std::runtime_error.
void intercept(void* rocr, const std::vector<const GpuModel*>& models);

}  // namespace transom::emulator
