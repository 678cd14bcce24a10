// Reduced from a random program. On gfx942 a uniform value from a loop is copied only after the loop.
#include "prelude.h"

extern "C" __global__ void program_8107(const u32* in, u32* scratch, u64* out) {
  __shared__ u32 tile[kMaxThreads * kSlotWords], table[kMaxThreads * kSlotWords], box[kMaxThreads];
  const u64 rank = cg::this_grid().thread_rank();
  const u32 tid = threadIdx.x,
            common = u32(u32(0x2922110cu) >> (u32(u64(u64(0xb028d2855f53ff35u) & u64(blockIdx.x))) & 31));
  scratch += blockIdx.x * blockDim.x * kSlotWords;
  out += blockIdx.x * blockDim.x;
  u64 hash = in[(blockIdx.x * blockDim.x + tid) % kInputWords];
  u32 own[kSlotWords] = {tid, common, 2, 3};
  for (u32 k = tid * kSlotWords; k < (tid + 1) * kSlotWords; ++k) tile[k] = k, table[k] = hash;
  u16 v0 = in[(in[1]) % kInputWords] * 0x100000001u;
  u64 v1 = in[(u32(hash) + 95) % kInputWords] * 0x100000001u;
  u32 v2 = in[(u32(hash) + 79) % kInputWords] * 0x100000001u;
  u32 v3 = in[(in[1]) % kInputWords] * 0x100000001u;
  s16 v4 = in[(in[1]) % kInputWords] * 0x100000001u;
  s16 local5[2];
  for (u32 k = 0; k < 2; ++k) local5[k] = s16((u32(0x16u) + k));
  u32 i6 = 0;
  u32 i8 = 0;
  __syncthreads();
  if (((u32(0x400u) < tid ? u32(0x400u) : tid) & 1) == 0) {
    if (((u32(0xcu) & 32) == 0) &&
        !(+u16(0x16u) <
          u16((table + (tid ^ 21) * kSlotWords)[(scratch + (blockDim.x - 1 - tid) * kSlotWords)
                                                    [in[u32(local5[tid % 2]) % kInputWords] % kSlotWords] %
                                                kSlotWords]))) {
      i6 = 0;
      for (; i6 < 3; ++i6) {
      entry7:;
      }
    }
  }
  v3 = u32(s32(u64(u32(quotient<s32>(s32(u32(u64(in[v2 % kInputWords]) * u64(common)) + u32(0xa0a35786u)),
                                     s32(rank)))) *
                   u32(v2 - u32(0x100u)) +
               u64(rank >> (v2 & 63))) >>
           (u32(bits_of(f64(v0))) & 31));
  __syncthreads();
  for (u32 k = 0; k < kSlotWords; ++k)
    hash = mix(hash, u64(tile[tid * kSlotWords + k]) << 32 | table[tid * kSlotWords + k]);
  __syncthreads();
  switch (+u32(v3 - u32(0x1du)) % 6) {
    case 0: {
      i8 = 0;
      do {
        v2 = u32(modulo<s32>(
            s32(u64(u32(quotient<u32>(u32(v0), v2))) * u16(quotient<u16>(u16(rank + u64(v0) * u8(v0)), v0)) +
                u32(u64(own[u32(rank) % kSlotWords])) + u32(0x8000u)),
            s32(s64(s32(rank)) * s32(common))));
        v3 = (common < i8 ? common : i8);
        hash = mix(hash, v3);
      } while (++i8 < 4 && ((u32(common >> (u32(v1) & 31)) & 6) == 0));
    } break;
    case 3: {
      ((u8*)(tile + (tid ^ 21) * kSlotWords))[u32(__clz(v2)) % (4 * kSlotWords)] = u8(v4);
    }
    default: {
    }
  }
  hash = mix(hash, v2);
  hash = mix(hash, v3);
  out[tid] = hash;
}
