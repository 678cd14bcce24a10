// Copies and fills are kernels of ours, so they take their place in a stream like any other.
#pragma once
#include "core/stream/stream.h"

namespace transom::core {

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
};

// The addresses are the GPU's.
void dispatch_copy(Stream& stream, const Region& to, const Region& from, const Extent& extent,
                   const Resource& resource);
// The address is aligned to the pattern's period, which is 1, 2, 4 or 8 bytes.
void dispatch_fill(Stream& stream, const Region& to, uint64_t pattern, const Extent& extent,
                   const Resource& resource);

}  // namespace transom::core
