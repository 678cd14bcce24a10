// The bridge to hipBLASLt.
#pragma once
#include <library_types.h>

#include "libraries/common/launch.h"

namespace transom::rocm {

// d = activation(alpha op(a) op(b) + beta c + bias), for batches in column order with sums in float.
struct Matmul {
  struct Layout {
    cudaDataType type;
    int64_t rows, columns, leading, stride;
    auto operator<=>(const Layout&) const = default;
  };
  // What the choice of a kernel depends on.
  struct Problem {
    bool transposes_a, transposes_b;
    Layout a, b, c, d;
    int32_t count;
    uint32_t epilogue;  // cuBLASLt's, with bias, ReLU or GELU, which hipBLASLt numbers alike.
    cudaDataType bias_type;
    bool has_a_scale, has_b_scale;
    auto operator<=>(const Problem&) const = default;
  } problem;
  float alpha, beta;
  const void *a, *b, *c;
  void* d;
  const void *bias, *a_scale, *b_scale;
};

// Returns false, having done nothing, if hipBLASLt is not installed, or lacks this case or this GPU.
bool run_matmul(CUstream stream, const Matmul& matmul);

}  // namespace transom::rocm
