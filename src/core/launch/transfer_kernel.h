// Fills, and copies within a GPU, are kernels of ours, so they take their place in a stream like any other.
#pragma once
#include "core/stream/stream.h"
#include "hsa/copy_engines.h"

namespace transom::core {

using hsa::Extent;
using hsa::Region;

// The addresses are the GPU's.
void dispatch_copy(Stream& stream, const Region& to, const Region& from, const Extent& extent,
                   const Resource& resource);
// For a copy that crosses the bus. The kernel steps in if the copy engines cannot do it.
void offload_copy(Stream& stream, const hsa::EngineCopy& copy, const Resource& resource);
// The address is aligned to the pattern's period, which is 1, 2, 4 or 8 bytes.
void dispatch_fill(Stream& stream, const Region& to, uint64_t pattern, const Extent& extent,
                   const Resource& resource);

}  // namespace transom::core
