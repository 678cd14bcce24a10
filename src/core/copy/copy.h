// Copies and fills of up to three dimensions, between any kinds of memory.
#pragma once
#include "core/stream/stream.h"

namespace transom::core {

struct Copy {
  // When pageable memory is touched: CUDA does it before the call returns, except in a graph.
  enum class Pageable { kDuringCall, kInStreamOrder };

  CUDA_MEMCPY3D box;
  Pageable pageable = Pageable::kDuringCall;
};

struct Fill {
  CUDA_MEMSET_NODE_PARAMS box;
};

// A type is CU_MEMORYTYPE_DEVICE where the caller has promised that CUDA knows the memory.
Copy linear_copy(CUmemorytype to_type, uint64_t to, CUmemorytype from_type, uint64_t from, size_t bytes);

// These throw unless each side lies within its allocation.
void validate(const Copy& copy);
void validate(const Fill& fill);
void run(Stream& stream, const Copy& copy);
void run(Stream& stream, const Fill& fill);

// Whether the synchronous form of the call has to wait: CUDA's does not when only device memory is involved.
bool involves_host(const Copy& copy);
bool involves_host(const Fill& fill);

}  // namespace transom::core
