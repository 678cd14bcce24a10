// A random program. An array in registers has no first element, and is read at a uniform index.
#include "prelude.h"

__device__ u64 function_5615_0(u64 hash, const u32* in, u32* slot, u32 a, s64 b, f32 c, u32 depth) {
  u64 v0 = in[(in[1]) % kInputWords] * 0x100000001u;
  u32 local1[5];
  for (u32 k = 0; k < 5; ++k) local1[k] = (a + k);
  u32 i2 = 0;
  local1[u32(bits_of(c)) % 5] = (a < u32(bits_of(c)) ? a : u32(bits_of(c)));
  i2 = 0;
  do {
    b = b;
    hash = mix(hash, b);
    b = s64(b >> 38);
    hash = mix(hash, b);
    c = f32(rint(f32(s32(i2))));
    hash = mix(hash, bits_of(c));
  } while (++i2 < 4 && (((u32(hash) & 32) == 0) && !(+a > i2)));
  a = (((u32(in[a % kInputWords] + a) & 1) == 0) ? u32(modulo<u32>(u32(b), u32(0x9472d9c7u))) : u32(s8(v0)));
  hash = mix(hash, v0);
  hash = mix(hash, local1[u32(b) % 5]);
  hash = mix(hash, a + u64(b));
  hash = mix(hash, bits_of(c));
  return hash;
}
extern "C" __global__ void program_5615(const u32* in, u32* scratch, u64* out) {
  __shared__ u32 tile[kMaxThreads * kSlotWords], table[kMaxThreads * kSlotWords], box[kMaxThreads];
  const u64 rank = cg::this_grid().thread_rank();
  const u32 tid = threadIdx.x,
            common = u32(u32(truncated<u32>(f32(fmin(f32(in[0]), f32(0x1.5b2ece6684a20p+0)) + 0))));
  scratch += blockIdx.x * blockDim.x * kSlotWords;
  out += blockIdx.x * blockDim.x;
  u64 hash = in[(blockIdx.x * blockDim.x + tid) % kInputWords];
  u32 own[kSlotWords] = {tid, common, 2, 3};
  for (u32 k = tid * kSlotWords; k < (tid + 1) * kSlotWords; ++k) tile[k] = k, table[k] = hash;
  u32 v3 = in[(u32(hash) + 92) % kInputWords] * 0x100000001u;
  u16 v4 = in[(u32(hash) + 82) % kInputWords] * 0x100000001u;
  u16 v5 = in[(u32(hash) + 9) % kInputWords] * 0x100000001u;
  s64 v6 = in[(u32(hash) + 3) % kInputWords] * 0x100000001u;
  u16 v7 = in[(u32(hash) + 69) % kInputWords] * 0x100000001u;
  u32 local8[19];
  for (u32 k = 0; k < 19; ++k) local8[k] = (common + k);
  u32 i9 = 0;
  u32 i10 = 0;
  u32 i11 = 0;
  u32 i12 = 0;
  u32 i13 = 0;
  __syncthreads();
  v6 = s64(0 - u64(v6));
  v3 = u32(quotient<u32>(
      u32(u64(common) + u64(u16(u32(v5) * u32(u16(0x8854u)) + u32(v5))) * u8(__ffsll(u32(u8(tid))))),
      u32(modulo<u32>(u32(u64(s64(s32(0xfaa64ec7u)) * s16(0xcd94u)) + u64(common)), u32(0xfffu)))));
  hash = mix(hash, v3);
  v7 = u16(__ffsll(u32(u16(__popcll(u32(u16(v6)))))));
  {
    u32 side = 0;
    const auto mask = __match_any_sync(~0u, u32(__mul64hi(s64(s32(rank)), v6)) % 3);
    if (in[mask % 61] & 1) {
      for (i10 = 0; i10 < 3; ++i10) {
        v6 = s64(u64(s64(u64(s64(0x10u)) * u64(v6) + u64(v6))) | u64(s64(v6 >> (common & 63))));
        hash = mix(hash, v6);
        if (i10 == tid % 3) {
          box[tid] = u32(u8(s32(rank)));
          __syncwarp(mask);
          hash += box[tid / 32 * 32 + next_member(mask)];
          __syncwarp(mask);
        }
      }
    } else {
      if ((i11 = (+f32(rank) >= f32(own[common % kSlotWords])))) {
        box[tid] = u32(__clz(own[common % kSlotWords]));
        __syncwarp(mask);
        hash += box[tid / 32 * 32 + next_member(mask)];
        __syncwarp(mask);
      }
      v7 = v4;
      hash = mix(hash, v7);
      if (!i11) {
        box[tid] = u32(bits_of(f32(v4)));
        __syncwarp(mask);
        hash += box[tid / 32 * 32 + next_member(mask)];
        __syncwarp(mask);
      }
    }
    hash = mix(hash, __match_any_sync(mask, u32(~u32(v4)) % 3));
  }
  __syncthreads();
  for (u32 k = 0; k < kSlotWords; ++k)
    hash = mix(hash, u64(tile[tid * kSlotWords + k]) << 32 | table[tid * kSlotWords + k]);
  __syncthreads();
  switch (+u32(tid - v3) % 6) {
    case 3: {
      hash = function_5615_0(hash, in, (tile + (tid)*kSlotWords), v3, s64(s64(s32(rank)) >> (tid & 63)),
                             f32(-f32(v5)), 2);
    } break;
    case 4: {
      if (+f32(fma(f32(v4), f32(rank), f32(v4))) > f32(v6)) {
        for (i13 = 0; i13 < 3; ++i13) {
          atomicXor(&table[u32(u16(hash)) % (blockDim.x * kSlotWords)], u32(u8(v3)));
          v3 = u32(__popcll(u32(i13 * i13)));
        }
        atomicXor(
            &scratch[(own[v3 % kSlotWords] < tid ? own[v3 % kSlotWords] : tid) % (blockDim.x * kSlotWords)],
            u32(((u8*)(tile + (tid)*kSlotWords))[v3 % (4 * kSlotWords)]));
      } else {
        v5 = u16(u32(u16(~u32(v5))) & u32((((u32(rank) & 32) == 0) ? u16(hash) : u16(0x2u))));
        v6 = s64(__clz(u32(modulo<u32>(common, u32(0x20u)))));
      }
    } break;
    case 0: {
      v7 = u16(bits_of(f32(f32(own[u32(0xbdbfba4bu) % kSlotWords]) - f32(own[tid % kSlotWords]))));
    } break;
    case 2: {
      v7 = u16(u32(u16(bits_of(f64(-0x1.cc1eee0bc9a1ep+1)))) - u32(u16(u32(u16(hash)) << 25)));
      hash = mix(hash, v7);
    } break;
    default: {
      v4 = u16(quotient<u16>(
          u16((u64(u32(rank)) * common + u32(0x7fu)) >> 17),
          (((u32(v4) & 2) == 0) ? u16(((u8*)(tile + (tid)*kSlotWords))[v3 % (4 * kSlotWords)]) : v7)));
    }
  }
  if ((+u64(v4) >= hash) || ((u32(s32(rank)) & 6) == 0)) {
    out[tid] = ~hash;
    return;
  }
  hash = mix(hash, v3);
  hash = mix(hash, v4);
  hash = mix(hash, v5);
  hash = mix(hash, v6);
  hash = mix(hash, v7);
  hash = mix(hash, local8[u32(0x24u) % 19]);
  hash = mix(hash, own[hash % kSlotWords]);
  out[tid] = hash;
}
