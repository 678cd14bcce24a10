// Arithmetic gives NVIDIA's one NaN however a program comes to see it, and data that is only moved keeps its
// bits. A double keeps its payload. All of that holds once the kernels are specialised, too.
#include <cuda_fp16.h>

#include "../check.h"

constexpr uint32_t kCanonical = 0x7fffffff;
constexpr uint32_t kPayload = 0xff800123;

__device__ __noinline__ uint32_t bits_in_callee(float value) { return __float_as_uint(value); }

__global__ void singles(uint32_t* out, const float* in, float one, int none, int some) {
  __shared__ float box[32];
  const float nan = in[threadIdx.x];
  const auto summed = [&](int count) {
    float sum = nan;
#pragma unroll 1
    for (int step = 0; step < count; ++step) sum = sum * one + one;
    return __float_as_uint(sum);
  };
  box[threadIdx.x] = nan * one;
  __syncthreads();
  const uint32_t seen[] = {
      summed(none),
      __float_as_uint(none != 0 ? nan + one : nan),
      __float_as_uint(__shfl_xor_sync(~0U, nan, 1)),
      summed(some),
      __float_as_uint(some != 0 ? nan - one : nan),
      __float_as_uint(__shfl_xor_sync(~0U, nan / one, 1)),
      __float_as_uint(box[31 - threadIdx.x]),
      bits_in_callee(sqrtf(-one)),
      __float_as_uint(copysignf(one, nan + 2)) == 0x3f800000 ? kCanonical : 0,
      __float_as_uint(fmaxf(nan, in[31 - threadIdx.x])),
      __float_as_uint(__expf(nan)),
      __half_as_ushort(__float2half(nan)) << 16 | 0xffffU,
  };
  for (int index = 0; index < 12; ++index) out[index] = seen[index];
  atomicAdd(reinterpret_cast<float*>(out + 12), nan);
}

__global__ void doubles(double* out, const double* in, double one, double minus_one, double zero) {
  out[0] = in[0] * one;
  out[1] = in[0] * minus_one;
  out[2] = in[0] - zero;
  out[3] = in[0] / minus_one;
  out[4] = zero / zero;
}

int main() {
  setenv("TRANSOM_SPECIALISE", "wait", 1);
  setenv("TRANSOM_SPECIALISE_AFTER", "2", 1);
  const auto* nans = reinterpret_cast<float*>(upload(std::vector<uint32_t>(32, kPayload)));
  const auto* wide_nan = reinterpret_cast<double*>(upload(std::vector<uint64_t>{0x7ff00000000007a2}));
  uint64_t* wide = upload(std::vector<uint64_t>(5));
  std::vector<uint64_t> first;
  for (int launch = 0; launch < 4; ++launch) {
    uint32_t* out = upload(std::vector<uint32_t>(13));
    singles<<<1, 32>>>(out, nans, 1, 0, 3);
    const auto got = download(out, 13);
    for (int index = 0; index < 13; ++index) EXPECT(got[index] == (index < 3 ? kPayload : kCanonical));

    doubles<<<1, 1>>>(reinterpret_cast<double*>(wide), wide_nan, 1, -1, 0);
    if (launch == 0) first = download(wide, 5);
    EXPECT(download(wide, 5) == first);
  }
  EXPECT(first[0] == 0x7ff80000000007a2);
  return pass();
}
