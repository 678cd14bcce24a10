// Starts every batch of random programs, both for nvcc and for the host's compiler.
#pragma once
#include "host_block.h"

using u8 = unsigned char;
using s8 = signed char;
using u16 = unsigned short;
using s16 = short;
using u32 = unsigned;
using s32 = int;
using u64 = unsigned long long;
using s64 = long long;
using f32 = float;
using f64 = double;

#ifdef __CUDACC__
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#else
#include "host_cuda.h"
#include "host_groups.h"
#endif

namespace cg = cooperative_groups;

// The member after this thread's lane, or the first.
__device__ inline u32 next_member(u32 members) {
  const u32 above = members & ~1U << threadIdx.x % 32;
  return __ffs(above != 0 ? above : members) - 1;
}

__device__ inline u64 mix(u64 hash, u64 value) { return (hash << 7 | hash >> 57) * 5 + value; }

// The quotient or remainder, or `a` where C++ defines neither.
template <class T>
__device__ T quotient(T a, T b) {
  return b == 0 || b == T(-1) ? a : T(a / b);
}

template <class T>
__device__ T modulo(T a, T b) {
  return b == 0 || b == T(-1) ? a : T(a % b);
}

// nvcc 12.4 folds a direct `ceil(0.5)` to zero.
template <class Float>
__device__ Float ceiling(Float value) {
  return ceil(value);
}

// Zero for values that might not fit.
template <class Integer, class Float>
__device__ Integer truncated(Float value) {
  constexpr Float kLimit = Float(u64{1} << (8 * sizeof(Integer) - 1));
  return value > (Integer(-1) < 0 ? -kLimit : Float(-1)) && value < kLimit ? Integer(value) : 0;
}

// The two machines make different NaNs, so no program sees a NaN's bits, or holds a signalling one.
__device__ inline u32 bits_of(f32 value) { return value == value ? __float_as_uint(value) : 1; }
__device__ inline u64 bits_of(f64 value) { return value == value ? __double_as_longlong(value) : 1; }

__device__ inline f32 f32_from(u32 bits) {
  return __uint_as_float(bits << 1 > 0xff000000 ? 0x7fc00000 : bits);
}

__device__ inline f64 f64_from(u64 bits) {
  return __longlong_as_double(bits << 1 > 0xffe0000000000000 ? 0x7ff8000000000000 : bits);
}
