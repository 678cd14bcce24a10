// Reduced from a random program. On gfx1201 a scalar and a vector write to VCC meet at a join.
#include "prelude.h"

extern "C" __global__ void program_28(const u32* in, u32* scratch, u64* out) {
  __shared__ u32 tile[kMaxThreads * kSlotWords], table[kMaxThreads * kSlotWords], box[kMaxThreads];
  const u64 rank = cg::this_grid().thread_rank();
  const u32 tid = threadIdx.x,
            common = u32(u32(u32(quotient<s32>(s32(u32(u64(in[blockIdx.x % kInputWords]) * u64(blockIdx.x)) +
                                                   u32(0xffffffffu)),
                                               s32(0x14u))) +
                             u32(bits_of(f64(in[0])))) >>
                             8 &
                         u32(0xbc7fbe9eu));
  scratch += blockIdx.x * blockDim.x * kSlotWords;
  out += blockIdx.x * blockDim.x;
  u64 hash = in[(blockIdx.x * blockDim.x + tid) % kInputWords];
  u32 own[kSlotWords] = {tid, common, 2, 3};
  for (u32 k = tid * kSlotWords; k < (tid + 1) * kSlotWords; ++k) tile[k] = k, table[k] = hash;
  u32 v0 = in[(u32(hash) + 91) % kInputWords] * 0x100000001u;
  s32 v1 = in[(u32(hash) + 81) % kInputWords] * 0x100000001u;
  u64 v2 = in[(u32(hash) + 26) % kInputWords] * 0x100000001u;
  u64 v3 = in[(u32(hash) + 20) % kInputWords] * 0x100000001u;
  u32 v4 = in[(u32(hash) + 25) % kInputWords] * 0x100000001u;
  u8 local5[8];
  for (u32 k = 0; k < 8; ++k) local5[k] = u8((own[tid % kSlotWords] + k));
  u32 i6 = 0;
  u32 i8 = 0;
  __syncthreads();
  if ((u32(s8(0x7fu)) & 3) == 0) {
    i6 = 0;
    for (; i6 < 3; ++i6) {
      if (((tile[i6 % (blockDim.x * kSlotWords)] & 6) == 0) !=
          (+v3 <= u64((scratch + (tid * 5 % blockDim.x) * kSlotWords)[u32(v1) % kSlotWords]))) {
      }
    entry7:;
    }
  }
  local5[u32(quotient<s32>(s32(u32(hash * u64(v1)) + u32(0x13u)), v1)) % 8] = u8(v3);
  v1 = s32(hash);
  __syncthreads();
  for (u32 k = 0; k < kSlotWords; ++k)
    hash = mix(hash, u64(tile[tid * kSlotWords + k]) << 32 | table[tid * kSlotWords + k]);
  __syncthreads();
  v2 = u64(__ffsll(u64(s32(u64(in[tid % kInputWords]) * u32(v1) + u64(s32(rank))) >> (u32(rank) & 31))));
  if ((u32(truncated<u32>(f32(v2))) & 3) == 0) {
    if (((u32(0x547ad94cu) & 3) == 0) && !((u32(v3) & 6) == 0)) {
      i8 = 0;
      if (((u32(local5[tid % 8]) & 6) == 0) != ((v0 & 3) == 0)) goto entry9;
      for (; i8 < (((u32(s32(rank)) & 6) == 0) ? v4 : u32(0x53ea8233u)) % 5; ++i8) {
        v4 = u32(in[v0 % kInputWords] + common);
      entry9:;
      }
    }
  } else {
    ((u8*)(tile + (tid * 5 % blockDim.x) * kSlotWords))
        [u32(modulo<u32>(
             u32(local5[u32(((u8*)(tile + (tid * 5 % blockDim.x) * kSlotWords))[u32(v2) % (4 * kSlotWords)]) %
                        8]),
             u32(v1))) %
         (4 * kSlotWords)] = u8(u32(v1));
    if ((+s32(rank) == s32(scratch[common % (blockDim.x * kSlotWords)])) && !((v4 & 32) == 0)) {
      out[tid] = ~hash;
      return;
    }
    v3 = u64(quotient<u64>(u64(hash ^ u64(0x1fffffffffffffffu)), u64(0x11u)));
    hash = mix(hash, v3);
  }
  hash = mix(hash, v0);
  out[tid] = hash;
}
