// Floating-point instructions that are right alone, in the company that an optimiser could get wrong.
#include <cuda_fp16.h>

#include <cmath>

#include "chains.h"

#define BOTH __host__ __device__ __forceinline__
BOTH float real(u32 word) { return bits_as<float>(word); }

// PTX's arithmetic, on the host.
u32 result(float x) { return std::isnan(x) ? 0x7fffffff : bits_as<u32>(x); }
u32 half_result(float x) { return std::isnan(x) ? 0x7fff : bits_as<u16>(__float2half(x)); }
float flushed(float x) { return std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(0.f, x) : x; }
float greater(float x, float y) { return std::isnan(y) || x > y || (x == y && std::signbit(y)) ? x : y; }
float lesser(float x, float y) { return -greater(-x, -y); }
float saturated(float x) { return x > 0 ? std::fmin(x, 1.f) : 0; }
double of_words(u32 high, u32 low) { return bits_as<double>(u64{high} << 32 | low); }

BOTH u32 stored(float x) {
#ifdef __CUDA_ARCH__
  return __float_as_uint(x);
#else
  return result(x);
#endif
}

// clang-format off
CHAIN(narrowed_product, EITHER("mul.rn.f32 y, %1, %2; cvt.rn.f16.f32 h, y; cvt.u32.u16 x, h;", half_result(real(a) * real(b))));
CHAIN(narrowed_products, EITHER("mul.rn.f32 y, %1, %2; mul.rn.f32 z, %3, %2; cvt.rn.f16x2.f32 x, z, y;",
                                half_result(real(a) * real(b)) | half_result(real(c) * real(b)) << 16));
CHAIN(narrowed_sum_with_zero, EITHER("fma.rn.f32 y, %1, %2, 0f00000000; cvt.rn.f16.f32 h, y; cvt.u32.u16 x, h;",
                                     half_result(std::fma(real(a), real(b), 0.f))));
CHAIN(narrowed_sum_with_half, EITHER("cvt.u16.u32 k, %2; cvt.f32.f16 z, k; add.rn.f32 y, %1, z; cvt.rn.f16.f32 h, y; cvt.u32.u16 x, h;",
                                     half_result(real(a) + __half2float(bits_as<__half>(u16(b))))));
CHAIN(constant_for_equal, EITHER("setp.ne.f32 p, %1, 0f40400000; selp.f32 x, %2, 0f40400000, p;", real(a) < 3 || real(a) > 3 ? b : 0x40400000));
CHAIN(choice_between_zeros, EITHER("setp.lt.f32 p, %1, 0f00000000; selp.f32 x, %1, 0f00000000, p;", real(a) < 0 ? a : 0));
CHAIN(nan_beside_root, return stored(sqrtf(real(a))) | u64{stored(sqrtf(real(b)))} << 32);
CHAIN(extreme_of_one_number, EITHER("add.rn.f32 y, %1, %2; abs.f32 z, y; max.f32 y, y, z; cvt.sat.f32.f32 x, y;",
                                    result(saturated(std::fabs(real(a) + real(b))))));
CHAIN(median_of_zeros, EITHER("add.rn.f32 y, %1, %2; max.f32 y, y, 0f00000000; min.f32 y, y, 0f80000000; max.f32 z, %3, 0f80000000; xor.b32 x, y, z;",
                              0x80000000 ^ result(greater(real(c), -0.f))));
CHAIN(fraction, EITHER("cvt.rmi.f32.f32 y, %1; sub.rn.f32 y, %1, y; min.f32 y, y, 0f3F7FFFFF; setp.nan.f32 p, %1, %1; selp.f32 x, %1, y, p;",
                       std::isnan(real(a)) ? a : result(lesser(real(a) - std::floor(real(a)), 0x1.fffffep-1f))));
CHAIN(result_of_other_type, EITHER("mov.b32 y, 0; and.b32 z, %1, 0xff8fffff; mov.b64 w, {y, z}; max.f64 w, w, 0dFFEFFFFFFFFFFFFF; mov.b64 {y, z}, w; min.f32 x, z, %2;",
                                   result(lesser(real(a & 0xff8fffff), real(b)))));
CHAIN(upper_negative_zero, EITHER("mov.b32 y, 0x80000000; cvt.rn.f16x2.f32 x, y, %1;", 0x80000000 | half_result(real(a))));
CHAIN(negated_upper_zero, EITHER("mov.b32 y, 0; cvt.rn.f16x2.f32 x, y, %1; neg.f16x2 x, x;", 0x80000000 | half_result(-real(a))));
CHAIN(three_extremes, EITHER("max.f32 y, %3, %1; max.f32 x, y, %2;", result(greater(greater(real(c), real(a)), real(b)))));
CHAIN(extreme_of_constant_nan, EITHER("max.f32 x, %1, 0f7F800001;", result(real(a))));
CHAIN(negated_choices, EITHER("setp.ne.u32 p, %3, 0; selp.b32 y, %1, %2, p; neg.ftz.f32 y, y; set.ne.u32.f32 x, %1, y;"
                              "setp.ne.u32 p, %1, 0; selp.b32 z, %4, %3, p; neg.ftz.f32 z, z; set.ne.u32.f32 y, %4, z; mad.lo.u32 x, y, 2, x;",
                              -std::islessgreater(real(a), -flushed(real(c ? a : b))) - 2 * std::islessgreater(real(d), -flushed(real(a ? d : c)))));
CHAIN(sign_of_flushed_half, EITHER("cvt.rn.f16.f32 h, %1; add.ftz.f16 h, h, h; cvt.u32.u16 x, h;", [&] {
  const float half = __half2float(__float2half(real(a)));
  return half_result(2 * (std::fabs(half) < 0x1p-14f ? std::copysign(0.f, half) : half));
}()));
CHAIN(repacked_nan, EITHER("add.rn.f32 y, %1, %2; mov.b32 {h, k}, y; mov.b16 k, 0x3f80; mov.b32 y, {h, k}; add.rn.f32 x, y, y;",
                           result(2 * real(0x3f800000 | (result(real(a) + real(b)) & 0xffff)))));
CHAIN(saturated_halves, EITHER("cvt.rn.sat.f16.f32 h, %1; cvt.rn.sat.f16.f32 k, %2; mov.b32 x, {h, k};",
                               half_result(saturated(real(a))) | half_result(saturated(real(b))) << 16));
CHAIN(large_half, EITHER("and.b32 y, %1, 0x30000; cvt.rn.f16.u32 h, y; cvt.f32.f16 x, h;", a & 0x30000 ? 0x7f800000 : 0));
CHAIN(large_half_by_steps, EITHER("and.b32 y, %1, 0x30000; cvt.rn.f64.s32 w, y; cvt.rn.f32.f64 y, w; cvt.rn.f16.f32 h, y; cvt.f32.f16 x, h;",
                                  a & 0x30000 ? 0x7f800000 : 0));
CHAIN(large_truncated_half, EITHER("and.b32 y, %1, 0x30000; cvt.rz.f16.u32 h, y; cvt.u32.u16 x, h;", a & 0x30000 ? 0x7bff : 0));
CHAIN(extended_half, EITHER("add.u32 y, %1, %3; cvt.u16.u32 h, y; cvt.s16.s8 h, h; cvt.rn.f16.f32 k, %2; mul.rn.f16 h, h, k; cvt.u32.u16 x, h;",
                            half_result(__half2float(bits_as<__half>(short(int8_t(a + c)))) * __half2float(__float2half(real(b))))));
CHAIN(extended_single, EITHER("shr.s32 y, %1, 16; add.rn.f32 x, y, %2;", result(real(int(a) >> 16) + real(b))));

// In these, the wave's mode flushes.
CHAIN(flushed_bits, EITHER("setp.eq.ftz.f32 p, %1, 0f00000000; selp.b32 x, %1, 7, p;", flushed(real(a)) == 0 ? a : 7));
CHAIN(flushed_narrowing, EITHER("mov.b64 w, {%2, %1}; cvt.rn.ftz.f32.f64 y, w; set.ge.ftz.u32.f32 x, y, 0f00000000;",
                                flushed(of_words(a, b)) >= 0 ? ~0u : 0));
CHAIN(flushed_extreme, EITHER("max.ftz.f32 x, %1, %1;", result(flushed(real(a)))));
CHAIN(flushed_round_trip, EITHER("max.ftz.f32 y, %1, %2; cvt.ftz.f64.f32 w, y; cvt.rn.ftz.f32.f64 x, w; max.ftz.f32 x, x, x;",
                                 result(flushed(greater(real(a), real(b))))));
CHAIN(flushed_root, EITHER("setp.eq.u32 p, %1, 0; selp.f32 y, 0f00000004, 0f40800000, p; sqrt.rn.ftz.f32 x, y;", a == 0 ? 0 : 0x40000000));
CHAIN(flushed_reciprocal, EITHER("rcp.approx.ftz.f32 y, 0f80000001; set.lt.ftz.u32.f32 x, y, 0fBF800000;", ~0u));
CHAIN(inverse_of_nan, EITHER("or.b32 y, %1, -1; rcp.rz.f32 x, y;", 0x7fffffff));
CHAIN(flushed_rounding, EITHER("mul.rn.ftz.f32 y, %1, %2; cvt.rzi.f32.f32 y, y; abs.f32 z, %3; cvt.rzi.ftz.s32.f32 x, y; xor.b32 x, x, z;", [&] {
  const float product = flushed(real(a)) * flushed(real(b));
  const int whole = std::isnan(product) ? 0 : product >= 0x1p31f ? INT32_MAX : product <= -0x1p31f ? INT32_MIN : int(product);
  return whole ^ result(std::fabs(real(c)));
}()));

// These take no change of the rounding mode.
CHAIN(rounded_single, const float x = roundf(real(a)); return x != x ? 1 : bits_as<u32>(x));
CHAIN(rounded_near_half, const float x = roundf(real(bits_as<u32>(float(a >> 8 >> b % 24) + 0.5f) + c % 3 - 1)); return bits_as<u32>(x));
CHAIN(rounded_double, const double x = round(bits_as<double>(bits_as<u64>(double(u64{a} << b % 22) + 0.5) + c % 3 - 1) * (d % 2 ? 1 : -1));
      return bits_as<u64>(x));
// clang-format on

int main() {
  std::vector<u32> edges;
  // Zero, subnormals, numbers, the double of a subnormal single, an infinity, and NaNs of both kinds.
  for (const u32 magnitude : {0u, 1u, 0x7fffffu, 0x33000000u, 0x38000000u, 0x3effffffu, 0x3f000000u,
                              0x3f800000u, 0x40400000u, 0x4b000001u, 0x7f800000u, 0x7f800001u, 0x7fc00000u})
    edges.insert(edges.end(), {magnitude, magnitude | 0x80000000});
  return run_chains(edges);
}
