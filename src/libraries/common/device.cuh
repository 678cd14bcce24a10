// What kernels need of CUDA C++, on clang's builtins.
#pragma once
#include <__clang_cuda_builtin_vars.h>

#include "libraries/common/kernel.h"

#define TRANSOM_SHARED __attribute__((shared))
#define TRANSOM_KERNEL(...) template struct transom::maths::Kernel<__VA_ARGS__>
#define TRANSOM_KERNEL_IN_FOUR_TYPES(name)              \
  TRANSOM_KERNEL(name<float>);                          \
  TRANSOM_KERNEL(name<double>);                         \
  TRANSOM_KERNEL(name<transom::maths::Complex<float>>); \
  TRANSOM_KERNEL(name<transom::maths::Complex<double>>)

namespace transom::maths {

// A launch by cover() loops: `for (int64_t i = grid_thread(); i < n; i += grid_threads())`.
TRANSOM_DEVICE inline int64_t grid_thread() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
TRANSOM_DEVICE inline int64_t grid_threads() { return int64_t{gridDim.x} * blockDim.x; }

TRANSOM_DEVICE inline float sqrt(float x) { return __builtin_sqrtf(x); }
TRANSOM_DEVICE inline double sqrt(double x) { return __builtin_sqrt(x); }
TRANSOM_DEVICE inline float abs(float x) { return __builtin_fabsf(x); }
TRANSOM_DEVICE inline double abs(double x) { return __builtin_fabs(x); }

TRANSOM_DEVICE inline void atomic_add(float* to, float value) { __nvvm_atom_add_gen_f(to, value); }
TRANSOM_DEVICE inline void atomic_add(double* to, double value) { __nvvm_atom_add_gen_d(to, value); }

// The value of the lane whose number differs by `mask`. All 32 lanes must call it.
template <class T>
TRANSOM_DEVICE T shuffle_xor(T value, int mask) {
  int words[sizeof(T) / 4];
  __builtin_memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int& word : words) word = __nvvm_shfl_sync_bfly_i32(~0u, word, mask, 31);
  __builtin_memcpy(&value, words, sizeof(T));
  return value;
}

struct Add {
  template <class T>
  constexpr T operator()(T a, T b) const {
    return a + b;
  }
};

// Every thread calls these, and gets the same result if `combine` commutes.
template <class T, class Combine = Add>
TRANSOM_DEVICE T warp_reduce(T value, Combine combine = {}) {
#pragma unroll
  for (int mask = 16; mask > 0; mask /= 2) value = combine(value, shuffle_xor(value, mask));
  return value;
}

template <class T, class Combine = Add>
TRANSOM_DEVICE T block_reduce(T value, Combine combine = {}) {
  TRANSOM_SHARED T of_warp[kBlockSize / 32];
  value = warp_reduce(value, combine);
  __syncthreads();
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warp[0];
  for (unsigned warp = 1; warp < blockDim.x / 32; ++warp) value = combine(value, of_warp[warp]);
  return value;
}

}  // namespace transom::maths
