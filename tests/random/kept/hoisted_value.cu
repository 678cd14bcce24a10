// Reduced from a random program. A store to an array in registers is hoisted onto the paths of other lanes.
#include "prelude.h"

__device__ u64 function_388_0(u64 hash, const u32* in, u32* slot, u32 a, s64 b, f32 c, u32 depth) {
  u32 v0 = in[(u32(hash) + 23) % kInputWords] * 0x100000001u;
  u16 local1[8];
  for (u32 k = 0; k < 8; ++k) local1[k] = u16((a + k));
  u32 i2 = 0;
  u32 i3 = 0;
  i2 = 0;
  for (;;) {
    ++i2, i3 = 0;
    do {
      if (i2 > 2 || ((u32(slot[i3 % kSlotWords] + i3) & 2) == 0)) goto end4;
    } while (++i3 < 4 && ((u32(s64(s32(in[a % kInputWords])) * s32(hash)) & 3) == 0));
  }
end4:;
  return hash;
}
extern "C" __global__ void program_388(const u32* in, u32* scratch, u64* out) {
  __shared__ u32 tile[kMaxThreads * kSlotWords], table[kMaxThreads * kSlotWords], box[kMaxThreads];
  const u64 rank = cg::this_grid().thread_rank();
  const u32 tid = threadIdx.x,
            common = (in[blockIdx.x % kInputWords] < blockIdx.x ? in[blockIdx.x % kInputWords] : blockIdx.x);
  scratch += blockIdx.x * blockDim.x * kSlotWords;
  out += blockIdx.x * blockDim.x;
  u64 hash = in[(blockIdx.x * blockDim.x + tid) % kInputWords];
  u32 own[kSlotWords] = {tid, common, 2, 3};
  for (u32 k = tid * kSlotWords; k < (tid + 1) * kSlotWords; ++k) tile[k] = k, table[k] = hash;
  u16 v5 = in[(u32(hash) + 80) % kInputWords] * 0x100000001u;
  u32 v6 = in[(u32(hash) + 71) % kInputWords] * 0x100000001u;
  f32 v7 = s32(in[(u32(hash) + 23) % kInputWords]);
  f32 v8 = s32(in[(u32(hash) + 7) % kInputWords]);
  s8 v9 = in[(u32(hash) + 70) % kInputWords] * 0x100000001u;
  s32 local10[2];
  for (u32 k = 0; k < 2; ++k) local10[k] = s32((u32(0xfu) + k));
  u32 i11 = 0;
  u32 i12 = 0;
  u32 i13 = 0;
  u32 i15 = 0;
  __syncthreads();
  v6 = u32(u8(quotient<u8>(
      u8(u64((tile + ((tid + 37) % blockDim.x) *
                         kSlotWords)[(scratch + (tid * 5 % blockDim.x) * kSlotWords)[common % kSlotWords] %
                                     kSlotWords]) +
         u64(u16(0xeu)) * u8(rank)),
      u8(rank))));
  {
    u32 side = 0;
    const auto mask = __match_any_sync(~0u, tid & 8);
    for (i11 = 0; i11 < 3; ++i11) {
      own[u32((u64(v6) * v6 + v6) >> 18) % kSlotWords] = u32(~u32(local10[u32(bits_of(v8)) % 2]));
      if (i11 == tid % 3) {
        hash = mix(hash, __ballot_sync(mask, ((u32(0x7fffffffu) & 2) == 0)) & mask);
      }
    }
  }
  for (i12 = 0; i12 <= (blockIdx.x < blockIdx.x ? blockIdx.x : blockIdx.x) % 3; ++i12) {
    __syncthreads();
    if (+s32(rank) <
        s32(((u8*)(scratch + ((tid + 37) % blockDim.x) *
                                 kSlotWords))[own[u32(s32(rank)) % kSlotWords] % (4 * kSlotWords)])) {
      if (+f64(f64(common) + f64(v7)) <= f64(0x1.8000000000000p+1)) {
      } else {
      }
    } else {
    }
  }
  __syncthreads();
  for (u32 k = 0; k < kSlotWords; ++k)
    hash = mix(hash, u64(tile[tid * kSlotWords + k]) << 32 | table[tid * kSlotWords + k]);
  __syncthreads();
  i13 = 0;
  do {
    switch (+u32(s32(rank)) % 6) {
      case 0: {
      }
      case 4: {
        i15 = 0;
        for (; i15 < 3; ++i15) {
        entry16:;
        }
      end14:;
      }
      case 3: {
      } break;
      default: {
      }
    }
  } while (++i13 < 4 && (((((own[tid % kSlotWords] & 1) == 0) ? i13 : common) & 32) == 0));
  hash = mix(hash, own[hash % kSlotWords]);
  out[tid] = hash;
}
