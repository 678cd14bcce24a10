// Conversions and dot products of the vector unit.
#include <algorithm>
#include <cmath>

#include "emulator/isa/bits.h"
#include "emulator/isa/float_formats.h"
#include "emulator/isa/vector_table.h"

namespace transom::emulator {
namespace {

// What `clamp` does to a pair of results, which rounding keeps within the range. A NaN gives zero.
float in_unit_range(float value) { return value > 0 ? std::min(value, 1.0F) : 0; }

template <auto Narrow>
constexpr Computation kPair = each([](float a, float b) { return pack_halves(Narrow(a), Narrow(b)); });
template <auto Narrow>
constexpr Computation kClampedPair =
    each([](float a, float b) { return pack_halves(Narrow(in_unit_range(a)), Narrow(in_unit_range(b))); });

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

// The same for the commonest types. Out of range, the host gives the lowest integer.
constexpr auto kToSigned = [](auto value) {
  return cleared(isnan(value),
                 value.template with<host::kIntegerFromFloat, u32>() ^ as<u32>(value >= 0x1p31F));
};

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

template <unsigned Width, bool Signed>
i32 element(u32 packed, unsigned index) {
  const u32 shifted = packed >> (Width * index);
  return Signed ? sign_extended<Width>(shifted) : static_cast<i32>(shifted % (1U << Width));
}

// One byte of each 16 bits, widened to fill them.
template <bool Signed, class Word>
Lanes<u32, Word> alternate_bytes(Lanes<u32, Word> packed, bool odd) {
  const Lanes<u32, Word> ones = odd ? 0x01000100 : 0x00010001;
  return Signed ? ones.template with<host::kDotBytes>(packed) : packed.template with<host::kDotBytes>(ones);
}

template <class Result, unsigned Width, bool SignedA, bool SignedB>
VectorTable::Row dot_row(std::string_view names) {
  constexpr auto kExact = [](u32 a, u32 b, i64 sum) {
#pragma GCC unroll 8
    for (unsigned index = 0; index < 32 / Width; ++index) {
      sum += i64{element<Width, SignedA>(a, index)} * element<Width, SignedB>(b, index);
    }
    return sum;
  };
  constexpr Computation kSaturating = each([](u32 a, u32 b, Result c) {
    using Limits = std::numeric_limits<Result>;
    return static_cast<Result>(std::clamp<i64>(decltype(kExact){}(a, b, c), Limits::min(), Limits::max()));
  });
  if constexpr (Width == 8) {
    return {names, "uuuu", on<u32, u32, u32>([](auto a, auto b, auto c) {
              const auto products = [&](bool odd) {
                return alternate_bytes<SignedA>(a, odd).template with<host::kDotWords>(
                    alternate_bytes<SignedB>(b, odd));
              };
              return products(false) + products(true) + c;
            }),
            kSaturating};
  } else {
    return {names, "uuuu",
            each([](u32 a, u32 b, u32 c) { return static_cast<u32>(decltype(kExact){}(a, b, c)); }),
            kSaturating};
  }
}

constexpr auto kSumOfProducts = [](auto a, auto b, auto c, auto d, auto addend) {
  return fma(a, b, c * d) + addend;
};
constexpr auto kBfloatDot = [](auto a, auto b, auto c) {
  return precisely(kSumOfProducts, as<float>(a << 16), as<float>(b << 16), as<float>(a & 0xffff0000),
                   as<float>(b & 0xffff0000), c);
};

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
  const Computation copy = table.find("mov_b32")->compute;
  constexpr Computation kFromSigned = on<i32>([](auto a) { return from_signed(a); });
  constexpr Computation kSignedPair =
      each([](float a, float b) { return pack_halves(normalized<i16>(a), normalized<i16>(b)); });
  constexpr Computation kUnsignedPair =
      each([](float a, float b) { return pack_halves(normalized<u16>(a), normalized<u16>(b)); });
  table.add({
      {"cvt_f16_f32", "hf", copy},
      {"cvt_f32_f16 cvt_hi_f32_f16", "fh", copy},
      {"cvt_i32_i16", "us", copy},
      {"cvt_u32_u16", "uw", copy},
      {"cvt_f64_f32", "df", on<float>([](auto a) { return widened(a); })},
      {"cvt_f32_f64", "fd", on<u64>([](auto a) { return narrowed(a); })},
      {"cvt_f32_i32", "fu", kFromSigned},
      {"cvt_f16_i16", "hs", kFromSigned},
      {"cvt_f16_u16", "hw", kFromSigned},
      {"cvt_f32_u32", "fu",
       on<u32>([](auto a) { return fma(from_signed(a >> 16), 0x1p16F, from_signed(a & 0xffff)); })},
      {"cvt_f64_i32", "du", each([](i32 a) { return static_cast<double>(a); })},
      {"cvt_f64_u32", "du", each([](u32 a) { return static_cast<double>(a); })},
      {"cvt_f32_ubyte0", "fu", on<u32>([](auto a) { return from_signed(a & 0xff); })},
      {"cvt_f32_ubyte1", "fu", on<u32>([](auto a) { return from_signed(a >> 8 & 0xff); })},
      {"cvt_f32_ubyte2", "fu", on<u32>([](auto a) { return from_signed(a >> 16 & 0xff); })},
      {"cvt_f32_ubyte3", "fu", on<u32>([](auto a) { return from_signed(a >> 24); })},
      {"cvt_off_f32_i4", "fu", each([](u32 a) { return static_cast<float>(sign_extended<4>(a)) / 16; })},
      {"cvt_i32_f32", "uf", on<float>(kToSigned)},
      {"cvt_u32_f32", "uf", each([](float a) { return to_integer<u32>(a); })},
      {"cvt_i32_f64", "ud", each([](double a) { return to_integer<i32>(a); })},
      {"cvt_u32_f64", "ud", each([](double a) { return to_integer<u32>(a); })},
      {"cvt_i16_f16", "sh", each([](float a) { return to_integer<i16>(a); })},
      {"cvt_u16_f16", "wh", each([](float a) { return to_integer<u16>(a); })},
      {"cvt_flr_i32_f32 cvt_floor_i32_f32", "uf",
       on<float>([](auto a) { return kToSigned(a.template rounded<host::kDown>()); })},
      {"cvt_rpi_i32_f32 cvt_nearest_i32_f32", "uf",
       each([](float a) { return to_integer<i32>(std::floor(a + 0.5)); })},
      {"cvt_norm_i16_f16", "sh", each([](float a) { return normalized<i16>(a); })},
      {"cvt_norm_u16_f16", "wh", each([](float a) { return normalized<u16>(a); })},
      {"cvt_pknorm_i16_f32 cvt_pk_norm_i16_f32", "uff", kSignedPair},
      {"cvt_pknorm_u16_f32 cvt_pk_norm_u16_f32", "uff", kUnsignedPair},
      {"cvt_pknorm_i16_f16 cvt_pk_norm_i16_f16", "uhh", kSignedPair},
      {"cvt_pknorm_u16_f16 cvt_pk_norm_u16_f16", "uhh", kUnsignedPair},
      {"cvt_pkrtz_f16_f32 cvt_pk_rtz_f16_f32", "uff", kPair<half_bits_truncated>,
       kClampedPair<half_bits_truncated>},
      {"cvt_pk_f16_f32", "uff",
       on<float, float>([](auto a, auto b) { return to_half(a) | to_half(b) << 16; }),
       kClampedPair<half_bits>},
      {"cvt_pk_bf16_f32", "uff", kPair<bfloat_bits>, kClampedPair<bfloat_bits>},
      {"cvt_f32_bf16", "fw", on<u32>([](auto a) { return a << 16; })},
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
      {"pack_b32_f16", "urr", on<u32, u32>([](auto a, auto b) { return a | b << 16; })},
  });
  // The decoder adds "ocp" to the names of the OCP's formats.
  add_byte_float<kFp8Cdna>(table, "fp8");
  add_byte_float<kBf8Cdna>(table, "bf8");
  add_byte_float<kFp8Ocp>(table, "ocpfp8");
  add_byte_float<kBf8Ocp>(table, "ocpbf8");
}

void add_dot_products(VectorTable& table) {
  constexpr Computation kHalfDot = on<u32, u32, float>([](auto a, auto b, auto c) {
    return precisely(kSumOfProducts, from_half(a & 0xffff), from_half(b & 0xffff), from_half(a >> 16),
                     from_half(b >> 16), c);
  });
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
      {"dot2_f32_bf16 dot2c_f32_bf16 dot2acc_f32_bf16", "fuuf", on<u32, u32, float>(kBfloatDot)},
      {"dot2_bf16_bf16", "wuuw", on<u32, u32, u32>([](auto a, auto b, auto c) {
         const auto sum = kBfloatDot(a, b, as<float>(c << 16));
         const auto bits = as<u32>(sum);
         return select(isnan(sum), bits, bits + 0x7fff + (bits >> 16 & 1)) >> 16;
       })},
      byte_float_dot_row<kFp8Ocp, kFp8Ocp>("dot4_f32_ocpfp8_fp8"),
      byte_float_dot_row<kFp8Ocp, kBf8Ocp>("dot4_f32_ocpfp8_bf8"),
      byte_float_dot_row<kBf8Ocp, kFp8Ocp>("dot4_f32_ocpbf8_fp8"),
      byte_float_dot_row<kBf8Ocp, kBf8Ocp>("dot4_f32_ocpbf8_bf8"),
  });
}

}  // namespace transom::emulator
