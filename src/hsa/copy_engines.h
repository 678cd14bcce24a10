// Copies that the GPUs' SDMA engines make, beside whatever the compute units are doing.
#pragma once
#include "hsa/signal.h"

namespace transom::hsa {

// Where a box of bytes starts, and the distances between its rows and between its slices.
struct Region {
  uint64_t address = 0;
  uint64_t pitch = 0;
  uint64_t slice_pitch = 0;

  uint64_t at(uint64_t x, uint64_t y, uint64_t z) const { return address + x + y * pitch + z * slice_pitch; }
};

struct Extent {
  uint64_t width = 0;  // In bytes.
  uint64_t height = 1;
  uint64_t depth = 1;

  bool is_empty() const { return width == 0 || height == 0 || depth == 0; }
  uint64_t bytes() const { return width * height * depth; }
};

// A side's GPU is null if it lies on the host. The source's GPU does the work, or else the destination's.
struct EngineCopy {
  Region to, from;
  const Gpu *to_gpu, *from_gpu;
  Extent extent;
};

// Begins once `after`, if given, is zero, and then brings `done` from 1 to 0. Returns false, having done
// nothing, if the engines cannot copy a box of that shape.
bool start_copy(const EngineCopy& copy, const Signal* after, const Signal& done);

}  // namespace transom::hsa
