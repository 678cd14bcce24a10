// The part of CUDA C++ that random programs use, for the host. Only one of a block's threads runs at a time.
#pragma once
#include <math.h>

#define __global__
#define __device__ static
#define __shared__ static
#define __noinline__
#define __launch_bounds__(threads)
#define threadIdx host_block->thread
#define blockIdx host_block->block
#define blockDim host_block->size

extern "C" {
const HostBlock* host_block;
}

inline void __syncthreads() { host_block->exchange(0); }

inline int __syncthreads_count(bool vote) {
  const u32* votes = host_block->exchange(vote);
  int count = 0;
  for (u32 thread = 0; thread < blockDim.x; ++thread) count += votes[thread];
  return count;
}

inline void __syncwarp(u32 members) { host_block->meet(members, 0); }
inline u32 __shfl_sync(u32 members, u32 value, u32 lane) { return host_block->meet(members, value)[lane]; }
inline u32 __shfl_xor_sync(u32 members, u32 value, u32 mask) {
  return __shfl_sync(members, value, threadIdx.x % 32 ^ mask);
}

inline u32 __shfl_down_sync(u32 members, u32 value, u32 distance) {
  const u32 lane = threadIdx.x % 32;
  return __shfl_sync(members, value, lane + distance < 32 ? lane + distance : lane);
}

inline u32 __match_any_sync(u32 members, u32 value) {
  const u32* values = host_block->meet(members, value);
  u32 mask = 0;
  for (u32 lane = 0; lane < 32; ++lane) mask |= u32{values[lane] == value} << lane;
  return mask & members;
}

inline u32 __ballot_sync(u32 members, bool vote) {
  return __match_any_sync(members, vote) ^ (vote ? 0 : members);
}

inline u32 __reduce_add_sync(u32 members, u32 value) {
  const u32* values = host_block->meet(members, value);
  u32 sum = 0;
  for (u32 lane = 0; lane < 32; ++lane) sum += (members >> lane & 1) * values[lane];
  return sum;
}

inline void atomicAdd(u32* place, u32 value) { *place += value; }
inline void atomicXor(u32* place, u32 value) { *place ^= value; }
inline void atomicOr(u32* place, u32 value) { *place |= value; }
inline void atomicMax(u32* place, u32 value) { *place = *place < value ? value : *place; }

inline u32 __float_as_uint(f32 value) { return __builtin_bit_cast(u32, value); }
inline f32 __uint_as_float(u32 bits) { return __builtin_bit_cast(f32, bits); }
inline s64 __double_as_longlong(f64 value) { return __builtin_bit_cast(s64, value); }
inline f64 __longlong_as_double(s64 bits) { return __builtin_bit_cast(f64, bits); }

inline int __ffs(u32 value) { return __builtin_ffs(value); }
inline int __popcll(u64 value) { return __builtin_popcountll(value); }
inline int __clz(u32 value) { return value == 0 ? 32 : __builtin_clz(value); }
inline int __ffsll(u64 value) { return __builtin_ffsll(value); }
inline u32 __umulhi(u32 a, u32 b) { return u64{a} * b >> 32; }
inline s64 __mul64hi(s64 a, s64 b) { return __int128{a} * b >> 64; }

inline u32 __brev(u32 value) {
  u32 reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (value >> bit & 1);
  return reversed;
}

inline u32 __byte_perm(u32 low, u32 high, u32 selectors) {
  u32 result = 0;
  for (int byte = 0; byte < 4; ++byte) {
    result |= u32{u8((u64{high} << 32 | low) >> 8 * (selectors >> 4 * byte & 7))} << 8 * byte;
  }
  return result;
}
