// The conversions of 6-bit and 4-bit floats and of their scales. cuda_fp4.h and its like do each with the
// instruction on the GPU, and in software on the host.
// nvcc: -gencode arch=compute_120a,code=compute_120a
#include <cuda_fp4.h>
#include <cuda_fp6.h>

#include <cstring>

#include "../check.h"

constexpr int kResults = 17;

__host__ __device__ unsigned bits_of(__half2_raw pair) { return pair.y << 16 | pair.x; }

__host__ __device__ void convert(float2 pair, unsigned index, unsigned* out) {
  *out++ = __nv_cvt_float2_to_fp4x2(pair, __NV_E2M1, cudaRoundNearest);
  *out++ = bits_of(__nv_cvt_fp4x2_to_halfraw2(index, __NV_E2M1));
  for (const auto format : {__NV_E2M3, __NV_E3M2}) {
    *out++ = __nv_cvt_float2_to_fp6x2(pair, format, cudaRoundNearest);
    *out++ = bits_of(__nv_cvt_fp6x2_to_halfraw2(index * 0x101 / 3 & 0x3f3f, format));
  }
  const __nv_bfloat162_raw halves{static_cast<unsigned short>(index * 16 + index % 3),
                                  static_cast<unsigned short>(index * 0x40)};
  for (const auto saturation : {__NV_NOSAT, __NV_SATFINITE}) {
    for (const auto rounding : {cudaRoundZero, cudaRoundPosInf}) {
      *out++ = __nv_cvt_float2_to_e8m0x2(pair, saturation, rounding);
      *out++ = __nv_cvt_bfloat162raw_to_e8m0x2(halves, saturation, rounding);
    }
  }
  const __nv_bfloat162_raw scales = __nv_cvt_e8m0x2_to_bf162raw(index * 0x703);
  *out++ = scales.y << 16 | scales.x;
  // The headers have no .relu, which clears whatever has a sign.
#ifdef __CUDA_ARCH__
  asm("{ .reg .b16 x; cvt.rn.satfinite.relu.e2m3x2.f32 x, %2, %1; cvt.u32.u16 %0, x; }"
      : "=r"(out[0])
      : "f"(pair.x), "f"(pair.y));
  asm("cvt.rn.relu.f16x2.e3m2x2 %0, %1;" : "=r"(out[1]) : "h"(static_cast<unsigned short>(index & 0x3f3f)));
#else
  const unsigned codes = __nv_cvt_float2_to_fp6x2(pair, __NV_E2M3, cudaRoundNearest);
  out[0] = (codes & 0x20 ? 0 : codes & 0xff) | (codes & 0x2000 ? 0 : codes & 0xff00);
  const __half2_raw wide = __nv_cvt_fp6x2_to_halfraw2(index & 0x3f3f, __NV_E3M2);
  out[1] = (wide.x & 0x8000 ? 0 : wide.x) | (wide.y & 0x8000 ? 0 : wide.y) << 16;
#endif
}

__global__ void convert_all(const float2* pairs, unsigned* results) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  convert(pairs[index], index, results + index * kResults);
}

int main() {
  // Every exponent, and each tie of the narrow formats with its two neighbours.
  std::vector<uint32_t> values;
  for (uint32_t top = 0; top < 1 << 13; ++top) {
    const uint32_t exponent = top >> 4 & 0xff;
    if (top % 8 != 0 && (exponent < 120 || exponent > 133)) continue;
    for (const int nudge : {-1, 0, 1}) values.push_back((top << 19) + nudge);
  }
  values.resize((values.size() + 63) / 64 * 64);
  std::vector<float2> pairs(values.size());
  for (size_t index = 0; index < pairs.size(); ++index) {
    const uint32_t both[] = {values[index], values[values.size() - 1 - index]};
    std::memcpy(&pairs[index], both, sizeof both);
  }
  std::vector<unsigned> expected(pairs.size() * kResults);
  unsigned* results = upload(expected);
  convert_all<<<pairs.size() / 64, 64>>>(upload(pairs), results);
  const std::vector<unsigned> got = download(results, expected.size());
  for (size_t index = 0; index < pairs.size(); ++index)
    convert(pairs[index], index, &expected[index * kResults]);
  for (size_t at = 0; at < got.size(); ++at) {
    if (got[at] == expected[at]) continue;
    std::printf("FAIL result %zu of input %zu (%a, %a): %#x, not %#x\n", at % kResults, at / kResults,
                pairs[at / kResults].x, pairs[at / kResults].y, got[at], expected[at]);
    return 1;
  }
  return pass();
}
