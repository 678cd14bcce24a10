// The compute capability that this process is told. No kernel runs with a __CUDA_ARCH__ above it.
//
// Unless the user has chosen one, it is the least that admits the device code of the mapped files and of the
// modules loaded so far. It can rise until the program first learns it, and never changes afterwards.
#pragma once
#include "image/image.h"

namespace transom::core {

// 89 for 8.9. The first call fixes it, so call it only to answer the program.
unsigned compute_capability();

// Raises it, if it is not yet fixed, for a module that will be read later.
void expect_module(const image::Image& image);
// The PTX to run. It has yet to pass admit_target().
std::vector<image::Ptx> choose_ptx(const image::Image& image);
// Raises it for this module, whose PTX has that target, or else throws CUDA's error.
void admit_target(const image::Image& image, unsigned target);

// In bytes, as on NVIDIA's GPUs of that capability. What the AMD GPU lacks is made up from global memory.
struct SharedMemoryLimits {
  uint32_t per_block;  // After opting in.
  uint32_t per_multiprocessor;
  uint32_t reserved_per_block;
};

SharedMemoryLimits shared_memory_limits();

}  // namespace transom::core
