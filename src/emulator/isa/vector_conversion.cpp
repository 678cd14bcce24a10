// Conversions and dot products of the vector unit.
#include <algorithm>
#include <cmath>

#include "emulator/isa/bits.h"
#include "emulator/isa/float_formats.h"
#include "emulator/isa/vector_table.h"

namespace transom::emulator {
namespace {

// Truncates and saturates; a NaN gives zero.
template <class Integer, class Real>
auto to_integer(Real value) {
  using Limits = std::numeric_limits<Integer>;
  using Result = std::conditional_t<Limits::is_signed, i32, u32>;
  constexpr Real kBeyond = static_cast<Real>(u64{Limits::max()} + 1);
  constexpr Real kLowest = Limits::min();
  const bool high = value >= kBeyond;
  const Real raised = value < kLowest ? kLowest : value;
  const auto result = static_cast<Result>(value < kBeyond ? raised : 0);
  return high ? Result{Limits::max()} : result;
}

template <class Integer>
u32 normalized(float value) {
  constexpr float kScale = std::numeric_limits<Integer>::max();
  return to_integer<Integer>(__builtin_roundevenf(std::max(value, -1.0F) * kScale));
}

template <const ByteFormat& Format>
void add_byte_float(VectorTable& table, std::string_view name) {
  table.add(name, kInt32,
            {
                {"cvt_f32_#", "bu", each([](u32 a) { return byte_float_value(a, Format); })},
                {"cvt_pk_f32_#", "Uu", each([](u32 a) {
                   return std::bit_cast<u64>(
                       std::array{byte_float_value(a, Format), byte_float_value(a >> 8, Format)});
                 })},
                {"cvt_pk_#_f32", "wbb", each([](float a, float b) {
                   return byte_float_bits(a, Format) | byte_float_bits(b, Format) << 8;
                 })},
                {"cvt_sr_#_f32", "ubu",
                 each([](float a, u32 b) { return byte_float_bits_stochastic(a, b, Format); })},
            });
}

template <unsigned Bits, bool Signed>
i32 element(u32 packed, unsigned index) {
  const u32 shifted = packed >> (Bits * index);
  return Signed ? sign_extended<Bits>(shifted) : static_cast<i32>(shifted % (1U << Bits));
}

template <class Sum, unsigned Bits, bool SignedA, bool SignedB>
Sum integer_dot(u32 a, u32 b, Sum sum) {
#pragma GCC unroll 8
  for (unsigned index = 0; index < 32 / Bits; ++index) {
    sum += static_cast<Sum>(element<Bits, SignedA>(a, index)) *
           static_cast<Sum>(element<Bits, SignedB>(b, index));
  }
  return sum;
}

template <class Result, unsigned Bits, bool SignedA, bool SignedB>
VectorTable::Row dot_row(std::string_view names) {
  return {names, "uuuu",
          each([](u32 a, u32 b, u32 c) { return integer_dot<u32, Bits, SignedA, SignedB>(a, b, c); }),
          each([](u32 a, u32 b, Result c) {
            using Limits = std::numeric_limits<Result>;
            const i64 sum = integer_dot<i64, Bits, SignedA, SignedB>(a, b, c);
            return static_cast<Result>(std::clamp<i64>(sum, Limits::min(), Limits::max()));
          })};
}

template <float (*Widen)(u32)>
float pair_dot(u32 a, u32 b, float c) {
  return static_cast<float>(double{Widen(a)} * Widen(b) + double{Widen(a >> 16)} * Widen(b >> 16) + c);
}

template <const ByteFormat& FormatA, const ByteFormat& FormatB>
VectorTable::Row byte_float_dot_row(std::string_view names) {
  return {names, "fuuf", each([](u32 a, u32 b, float c) {
            double sum = c;
            for (unsigned shift = 0; shift < 32; shift += 8) {
              sum += byte_float_value(a >> shift, FormatA) * byte_float_value(b >> shift, FormatB);
            }
            return static_cast<float>(sum);
          })};
}

u32 saturated_byte(i32 value) { return std::clamp(value, 0, 255); }

}  // namespace

void add_conversions(VectorTable& table) {
  const RowFunction copy = table.find("mov_b32")->compute;
  constexpr RowFunction kFromSigned = each([](i32 a) { return static_cast<float>(a); });
  constexpr RowFunction kSignedPair =
      each([](float a, float b) { return pack_halves(normalized<i16>(a), normalized<i16>(b)); });
  constexpr RowFunction kUnsignedPair =
      each([](float a, float b) { return pack_halves(normalized<u16>(a), normalized<u16>(b)); });
  table.add({
      {"cvt_f16_f32", "hf", copy},
      {"cvt_f32_f16 cvt_hi_f32_f16", "fh", copy},
      {"cvt_i32_i16", "us", copy},
      {"cvt_u32_u16", "uw", copy},
      {"cvt_f64_f32", "df", each([](float a) { return double{a}; })},
      {"cvt_f32_f64", "fd", each([](double a) { return static_cast<float>(a); })},
      {"cvt_f32_i32", "fu", kFromSigned},
      {"cvt_f16_i16", "hs", kFromSigned},
      {"cvt_f16_u16", "hw", kFromSigned},
      {"cvt_f32_u32", "fu", each([](u32 a) { return static_cast<float>(a); })},
      {"cvt_f64_i32", "du", each([](i32 a) { return static_cast<double>(a); })},
      {"cvt_f64_u32", "du", each([](u32 a) { return static_cast<double>(a); })},
      {"cvt_f32_ubyte0", "fu", each([](i32 a) { return static_cast<float>(a & 0xff); })},
      {"cvt_f32_ubyte1", "fu", each([](i32 a) { return static_cast<float>(a >> 8 & 0xff); })},
      {"cvt_f32_ubyte2", "fu", each([](i32 a) { return static_cast<float>(a >> 16 & 0xff); })},
      {"cvt_f32_ubyte3", "fu", each([](i32 a) { return static_cast<float>(a >> 24 & 0xff); })},
      {"cvt_off_f32_i4", "fu", each([](u32 a) { return static_cast<float>(sign_extended<4>(a)) / 16; })},
      {"cvt_i32_f32", "uf", each([](float a) { return to_integer<i32>(a); })},
      {"cvt_u32_f32", "uf", each([](float a) { return to_integer<u32>(a); })},
      {"cvt_i32_f64", "ud", each([](double a) { return to_integer<i32>(a); })},
      {"cvt_u32_f64", "ud", each([](double a) { return to_integer<u32>(a); })},
      {"cvt_i16_f16", "sh", each([](float a) { return to_integer<i16>(a); })},
      {"cvt_u16_f16", "wh", each([](float a) { return to_integer<u16>(a); })},
      {"cvt_flr_i32_f32 cvt_floor_i32_f32", "uf",
       each([](float a) { return to_integer<i32>(std::floor(a)); })},
      {"cvt_rpi_i32_f32 cvt_nearest_i32_f32", "uf",
       each([](float a) { return to_integer<i32>(std::floor(a + 0.5)); })},
      {"cvt_norm_i16_f16", "sh", each([](float a) { return normalized<i16>(a); })},
      {"cvt_norm_u16_f16", "wh", each([](float a) { return normalized<u16>(a); })},
      {"cvt_pknorm_i16_f32 cvt_pk_norm_i16_f32", "uff", kSignedPair},
      {"cvt_pknorm_u16_f32 cvt_pk_norm_u16_f32", "uff", kUnsignedPair},
      {"cvt_pknorm_i16_f16 cvt_pk_norm_i16_f16", "uhh", kSignedPair},
      {"cvt_pknorm_u16_f16 cvt_pk_norm_u16_f16", "uhh", kUnsignedPair},
      {"cvt_pkrtz_f16_f32 cvt_pk_rtz_f16_f32", "uff",
       each([](float a, float b) { return pack_halves(half_bits_truncated(a), half_bits_truncated(b)); })},
      {"cvt_pk_i16_f32", "uff",
       each([](float a, float b) { return pack_halves(to_integer<i16>(a), to_integer<i16>(b)); })},
      {"cvt_pk_u16_f32", "uff",
       each([](float a, float b) { return pack_halves(to_integer<u16>(a), to_integer<u16>(b)); })},
      {"cvt_pk_i16_i32", "uuu", each([](i32 a, i32 b) {
         return pack_halves(std::clamp(a, -32768, 32767), std::clamp(b, -32768, 32767));
       })},
      {"cvt_pk_u16_u32", "uuu",
       each([](u32 a, u32 b) { return pack_halves(std::min(a, 65535U), std::min(b, 65535U)); })},
      {"cvt_pk_u8_f32 cvt_pkaccum_u8_f32", "ufuu", each([](float a, u32 b, u32 c) {
         return (c & ~(0xffU << b % 4 * 8)) | to_integer<u8>(__builtin_roundevenf(a)) << b % 4 * 8;
       })},
      {"sat_pk_u8_i16", "wu",
       each([](i32 a) { return saturated_byte(sign_extended<16>(a)) | saturated_byte(a >> 16) << 8; })},
      {"pack_b32_f16", "urr", each([](u32 a, u32 b) { return pack_halves(a, b); })},
  });
  // The decoder adds "ocp" to the names of RDNA's formats.
  add_byte_float<kFp8Cdna>(table, "fp8");
  add_byte_float<kBf8Cdna>(table, "bf8");
  add_byte_float<kFp8Ocp>(table, "ocpfp8");
  add_byte_float<kBf8Ocp>(table, "ocpbf8");
}

void add_dot_products(VectorTable& table) {
  constexpr RowFunction kHalfDot = each([](u32 a, u32 b, float c) { return pair_dot<half_value>(a, b, c); });
  // The decoder appends to "iu8" and "iu4" which sources are signed: 1 for the first, 2 for the second.
  table.add({
      dot_row<i32, 16, true, true>("dot2_i32_i16 dot2c_i32_i16"),
      dot_row<u32, 16, false, false>("dot2_u32_u16"),
      dot_row<u32, 8, false, false>("dot4_u32_u8"),
      dot_row<i32, 8, false, false>("dot4_i32_iu8_0"),
      dot_row<i32, 8, true, false>("dot4_i32_iu8_1"),
      dot_row<i32, 8, false, true>("dot4_i32_iu8_2"),
      dot_row<i32, 8, true, true>("dot4_i32_iu8_3 dot4_i32_i8 dot4c_i32_i8"),
      dot_row<u32, 4, false, false>("dot8_u32_u4"),
      dot_row<i32, 4, false, false>("dot8_i32_iu4_0"),
      dot_row<i32, 4, true, false>("dot8_i32_iu4_1"),
      dot_row<i32, 4, false, true>("dot8_i32_iu4_2"),
      dot_row<i32, 4, true, true>("dot8_i32_iu4_3 dot8_i32_i4 dot8c_i32_i4"),
      {"dot2_f32_f16 dot2c_f32_f16 dot2acc_f32_f16", "fppf", kHalfDot},
      {"dot2_f16_f16", "hpph", kHalfDot},
      {"dot2_f32_bf16", "fuuf", each([](u32 a, u32 b, float c) { return pair_dot<bfloat_value>(a, b, c); })},
      {"dot2_bf16_bf16", "wuuw",
       each([](u32 a, u32 b, u32 c) { return bfloat_bits(pair_dot<bfloat_value>(a, b, bfloat_value(c))); })},
      byte_float_dot_row<kFp8Ocp, kFp8Ocp>("dot4_f32_ocpfp8_fp8"),
      byte_float_dot_row<kFp8Ocp, kBf8Ocp>("dot4_f32_ocpfp8_bf8"),
      byte_float_dot_row<kBf8Ocp, kFp8Ocp>("dot4_f32_ocpbf8_fp8"),
      byte_float_dot_row<kBf8Ocp, kBf8Ocp>("dot4_f32_ocpbf8_bf8"),
  });
}

}  // namespace transom::emulator
