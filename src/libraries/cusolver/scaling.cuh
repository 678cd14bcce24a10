// What the iterative methods share.
#pragma once
#include "libraries/common/device.cuh"
#include "libraries/cusolver/kernels.h"

namespace transom::cusolver {

template <class R>
inline constexpr R kPrecision = sizeof(R) == 4 ? __FLT_EPSILON__ : __DBL_EPSILON__;

// Divides by a power of two that brings the largest element near 1, so that squares stay in range.
template <class T>
TRANSOM_DEVICE Real<T> normalise(const Matrix<T>& m) {
  using R = Real<T>;
  R most = 0, scale = 1;
  for (int64_t index = threadIdx.x; index < m.rows * m.columns; index += blockDim.x)
    most = larger(most, taxicab(m.data[index]));
  most = block_reduce(most, [](R x, R y) { return larger(x, y); });
  if (most == most / 2) return 1;  // Zero or infinite.
  while (most / scale >= 256) scale *= 256;
  while (most < scale) scale /= 2;
  for (int64_t index = threadIdx.x; index < m.rows * m.columns; index += blockDim.x)
    m.data[index] = m.data[index] / scale;
  __syncthreads();
  return scale;
}

}  // namespace transom::cusolver
