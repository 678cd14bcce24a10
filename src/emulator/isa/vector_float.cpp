// Floating-point operations of the vector unit. Half precision is computed in single precision, where
// rounding twice is harmless, except in a fused multiply-add.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "emulator/isa/float_formats.h"
#include "emulator/isa/vector_table.h"

namespace transom::emulator {
namespace {

template <class T>
constexpr BitsOf<T> kQuietBit = BitsOf<T>{1} << (std::numeric_limits<T>::digits - 2);

// What a minimum or maximum does when one operand is a NaN.
enum class Nans { kIgnored, kSignallingWins, kAnyWins };

template <bool Largest, Nans Rule, class T>
T extreme(T a, T b) {
  const auto a_bits = std::bit_cast<BitsOf<T>>(a);
  const auto b_bits = std::bit_cast<BitsOf<T>>(b);
  auto bits = (Largest ? a > b : a < b) ? a_bits : b_bits;
  bits = a == b ? (Largest ? a_bits & b_bits : a_bits | b_bits) : bits;  // Orders the zeros.
  bits = std::isnan(b) ? a_bits : bits;
  constexpr BitsOf<T> kExcused = Rule == Nans::kAnyWins ? 0 : kQuietBit<T>;
  if constexpr (Rule != Nans::kIgnored) {
    bits = (std::isnan(b) ? b_bits & kExcused : 1) == 0 ? b_bits : bits;
    bits = (std::isnan(a) ? a_bits & kExcused : 1) == 0 ? a_bits : bits;
  }
  return std::bit_cast<T>(std::isnan(std::bit_cast<T>(bits)) ? bits | kQuietBit<T> : bits);
}

template <class T, Nans Rule>
void add_extremes(VectorTable& table, const std::string& suffix, Type type) {
  constexpr auto kMin = extreme<false, Rule, T>;
  constexpr auto kMax = extreme<true, Rule, T>;
  constexpr bool kNew = Rule == Nans::kAnyWins;
  table.add(suffix, type,
            {
                {kNew ? "minimum_#" : "min_#", "###", each([](T a, T b) { return kMin(a, b); })},
                {kNew ? "maximum_#" : "max_#", "###", each([](T a, T b) { return kMax(a, b); })},
            });
  if constexpr (sizeof(T) == 4) {
    table.add(
        suffix, type,
        {
            {kNew ? "minimum3_#" : "min3_#", "####", each([](T a, T b, T c) { return kMin(kMin(a, b), c); })},
            {kNew ? "maximum3_#" : "max3_#", "####", each([](T a, T b, T c) { return kMax(kMax(a, b), c); })},
            {kNew ? "minimummaximum_#" : "minmax_#", "####",
             each([](T a, T b, T c) { return kMax(kMin(a, b), c); })},
            {kNew ? "maximumminimum_#" : "maxmin_#", "####",
             each([](T a, T b, T c) { return kMin(kMax(a, b), c); })},
        });
  }
  if constexpr (sizeof(T) == 4 && !kNew) {
    table.add(suffix, type, {{"med3_#", "####", each([](T a, T b, T c) {
                                const bool unordered = std::isunordered(a, b) || std::isnan(c);
                                return unordered ? kMin(kMin(a, b), c)
                                                 : kMax(kMin(a, b), kMin(kMax(a, b), c));
                              })}});
  }
}

// `classes` has a bit for each of: signalling NaN, quiet NaN, then from -infinity up to +infinity.
template <unsigned Width, unsigned MantissaBits, class Bits>
bool is_in_class(Bits bits, u32 classes) {
  constexpr Bits kSign = Bits{1} << (Width - 1);
  constexpr Bits kSmallestNormal = Bits{1} << MantissaBits;
  constexpr Bits kInfinity = kSign - kSmallestNormal;
  const Bits magnitude = bits & (kSign - 1);
  const u32 rank = u32{magnitude != 0} + u32{magnitude >= kSmallestNormal} + u32{magnitude == kInfinity};
  const u32 ordered = (bits & kSign) != 0 ? 5 - rank : 6 + rank;
  const u32 position =
      magnitude > kInfinity ? static_cast<u32>(magnitude >> (MantissaBits - 1) & 1) : ordered;
  return (classes >> position & 1) != 0;
}

double power_of_two(i32 exponent) { return std::bit_cast<double>(static_cast<u64>(exponent + 1023) << 52); }

float scale_by_power(float value, i32 exponent) {
  return static_cast<float>(value * power_of_two(std::clamp(exponent, -400, 400)));
}

template <class T>
std::pair<T, i32> mantissa_and_exponent(T value) {
  int exponent = 0;
  const T mantissa = std::isfinite(value) ? std::frexp(value, &exponent) : value;
  return {mantissa, exponent};
}

template <class T>
T fraction(T value, T largest) {
  const T rest = value - std::floor(value);
  return rest > largest ? largest : rest;
}

// Rounds to odd, so that the result can be rounded again. The product of two halves is exact.
float half_fma(float a, float b, float c) {
  const float product = a * b;
  const float sum = product + c;
  const bool product_larger = std::fabs(product) > std::fabs(c);
  const float error = (product_larger ? c : product) - (sum - (product_larger ? product : c));
  const u32 bits = std::bit_cast<u32>(sum);
  const u32 toward_zero = (bits ^ std::bit_cast<u32>(error)) >> 31;
  return std::bit_cast<float>(std::fabs(error) > 0 ? (bits - toward_zero) | 1 : bits);
}

double revolutions_to_radians(float turns) {
  return 2 * std::numbers::pi * (turns == 0 ? turns : turns - __builtin_roundevenf(turns));
}

// The hardware's double-precision square root has only about single precision.
double rough_square_root(double value) {
  return std::bit_cast<double>(std::bit_cast<u64>(std::sqrt(value)) >> 26 << 26);
}

// The commonest double-precision operations, by hand: compilers shuffle far more to join the two rows.
template <class Function>
void on_doubles(u32* result, const u32* a, const u32* b, const u32* c, const u32* /*d*/, u32* /*flag*/) {
  for_each_octet([&](unsigned first) {
    const auto apply = [&](auto join) {
      const auto load = [&](const u32* row) {
        return reinterpret_cast<__m256d>(join(reinterpret_cast<__m256>(octet(row, first)),
                                              reinterpret_cast<__m256>(octet(row, kRow + first))));
      };
      return reinterpret_cast<__m256>(Function{}(load, a, b, c));
    };
    const __m256 front = apply([](__m256 low, __m256 high) { return _mm256_unpacklo_ps(low, high); });
    const __m256 back = apply([](__m256 low, __m256 high) { return _mm256_unpackhi_ps(low, high); });
    octet(result, first) = reinterpret_cast<Octet>(_mm256_shuffle_ps(front, back, 0x88));
    octet(result, kRow + first) = reinterpret_cast<Octet>(_mm256_shuffle_ps(front, back, 0xdd));
  });
}

template <class Function>
constexpr RowFunction doubles(Function /*function*/) {
  return on_doubles<Function>;
}

void round_floats(u32* result, const u32* a, const u32* /*b*/, const u32* /*c*/, const u32* /*d*/,
                  u32* /*flag*/) {
  for_each_octet([&](unsigned first) {
    octet(result, first) = reinterpret_cast<Octet>(
        _mm256_round_ps(reinterpret_cast<__m256>(octet(a, first)), _MM_FROUND_TO_NEAREST_INT));
  });
}

template <class T>
void add_float_type(VectorTable& table, const std::string& suffix, Type type) {
  table.add(
      suffix, type,
      {

          {"floor_#", "##", each([](T a) { return std::floor(a); })},
          {"ceil_#", "##", each([](T a) { return std::ceil(a); })},
          {"trunc_#", "##", each([](T a) { return std::trunc(a); })},
          {"fract_#", "##", each([](T a) { return fraction(a, 1 - std::numeric_limits<T>::epsilon() / 2); })},

          {"frexp_mant_#", "##", each([](T a) { return mantissa_and_exponent(a).first; })},
          {"frexp_exp_i32_# frexp_exp_i16_#", type == kHalf ? "s#" : "u#",
           each([](T a) { return mantissa_and_exponent(a).second; })},
          {"rcp_# rcp_iflag_#", "##", each([](T a) { return 1 / a; })},
          {"sqrt_#", "##", each([](T a) { return std::sqrt(a); })},
          {"rsq_#", "##", each([](T a) { return static_cast<T>(1 / std::sqrt(double{a})); })},
          {"cmp_f_#", "m##", table.find("cmp_f_u32")->compute},
          {"cmp_t_# cmp_tru_#", "m##", table.find("cmp_t_u32")->compute},
          {"cmp_eq_#", "m##", each([](T a, T b) { return a == b; })},
          {"cmp_lt_#", "m##", each([](T a, T b) { return a < b; })},
          {"cmp_le_#", "m##", each([](T a, T b) { return a <= b; })},
          {"cmp_gt_#", "m##", each([](T a, T b) { return a > b; })},
          {"cmp_ge_#", "m##", each([](T a, T b) { return a >= b; })},
          {"cmp_lg_#", "m##", each([](T a, T b) { return std::islessgreater(a, b); })},
          {"cmp_o_#", "m##", each([](T a, T b) { return !std::isunordered(a, b); })},
          {"cmp_u_#", "m##", each([](T a, T b) { return std::isunordered(a, b); })},
          {"cmp_neq_#", "m##", each([](T a, T b) { return a != b; })},
          {"cmp_nlt_#", "m##", each([](T a, T b) { return !(a < b); })},
          {"cmp_nle_#", "m##", each([](T a, T b) { return !(a <= b); })},
          {"cmp_ngt_#", "m##", each([](T a, T b) { return !(a > b); })},
          {"cmp_nge_#", "m##", each([](T a, T b) { return !(a >= b); })},
          {"cmp_nlg_#", "m##", each([](T a, T b) { return !std::islessgreater(a, b); })},
      });
  add_extremes<T, Nans::kSignallingWins>(table, suffix, type);
  add_extremes<T, Nans::kIgnored>(table, "num_" + suffix, type);
  add_extremes<T, Nans::kAnyWins>(table, suffix, type);
  if constexpr (sizeof(T) == 4) {
    table.add(
        suffix, type,
        {
            {"add_#", "###", each([](T a, T b) { return a + b; })},
            {"sub_#", "###", each([](T a, T b) { return a - b; })},
            {"subrev_#", "###", each([](T a, T b) { return b - a; })},
            {"mul_#", "###", each([](T a, T b) { return a * b; })},
            {"fma_# fmac_# fmaak_# fmamk_#", "####", each([](T a, T b, T c) { return std::fma(a, b, c); })},
            {"ldexp_#", type == kHalf ? "##s" : "##u", each([](T a, i32 b) { return scale_by_power(a, b); })},
            {"rndne_#", "##", round_floats},
            {"exp_# exp_legacy_#", "##", each([](T a) { return std::exp2(a); })},
            {"log_# log_legacy_#", "##", each([](T a) { return std::log2(a); })},
            {"sin_#", "##", each([](T a) { return static_cast<T>(std::sin(revolutions_to_radians(a))); })},
            {"cos_#", "##", each([](T a) { return static_cast<T>(std::cos(revolutions_to_radians(a))); })},
        });
  }
}

}  // namespace

void add_float_operations(VectorTable& table) {
  add_float_type<float>(table, "f16", kHalf);
  add_float_type<float>(table, "f32", kFloat);
  add_float_type<double>(table, "f64", kDouble);
  constexpr RowFunction kInRange = each([](u32, u32 exponent) { return exponent + 1022 < 2046; });
  constexpr RowFunction kScale = each([](double a, i32 exponent) { return a * power_of_two(exponent); });
  constexpr RowFunction kScaleAny = each([](double a, i32 exponent) { return std::scalbn(a, exponent); });
  const RowFunction fma = table.find("fma_f32")->compute;
  table.add({
      {"fma_f16 fmac_f16 fmaak_f16 fmamk_f16 fma_legacy_f16", "hhhh",
       each([](float a, float b, float c) { return half_fma(a, b, c); })},
      {"fma_mix_f32", "ffff", fma},
      {"fma_mixlo_f16 fma_mixhi_f16", "hfff", fma},
      {"mad_f32 mac_f32 madak_f32 madmk_f32", "ffff",
       each([](float a, float b, float c) { return flushed(a * b) + c; })},
      {"mad_f16 mac_f16 madak_f16 madmk_f16 mad_legacy_f16", "hhhh",
       each([](float a, float b, float c) { return half_value(half_bits(a * b)) + c; })},
      {"mul_legacy_f32 mul_dx9_zero_f32", "fff",
       each([](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; })},
      {"fma_legacy_f32 fmac_legacy_f32 fma_dx9_zero_f32 fmac_dx9_zero_f32", "ffff",
       each([](float a, float b, float c) { return a == 0 || b == 0 ? c : std::fma(a, b, c); })},
      {"mad_legacy_f32", "ffff",
       each([](float a, float b, float c) { return a == 0 || b == 0 ? c : flushed(a * b) + c; })},
      {"fract_f16", "hh", each([](float a) { return fraction(a, 1 - 0x1p-11F); })},
      {"add_f64", "ddd", doubles([](auto load, auto a, auto b, auto) { return load(a) + load(b); })},
      {"mul_f64", "ddd", doubles([](auto load, auto a, auto b, auto) { return load(a) * load(b); })},
      {"fma_f64 fmac_f64", "dddd",
       doubles([](auto load, auto a, auto b, auto c) { return _mm256_fmadd_pd(load(a), load(b), load(c)); })},
      {"rndne_f64", "dd", doubles([](auto load, auto a, auto, auto) {
         return _mm256_round_pd(load(a), _MM_FROUND_TO_NEAREST_INT);
       })},
      {"ldexp_f64", "ddu", with_shortcut<kInRange, kScale, kScaleAny>},
      {"sqrt_f64", "dd", each([](double a) { return rough_square_root(a); })},
      {"cmp_class_f16", "mru", each([](u32 a, u32 b) { return is_in_class<16, 10>(a, b); })},
      {"cmp_class_f32", "mbu", each([](u32 a, u32 b) { return is_in_class<32, 23>(a, b); })},
      {"cmp_class_f64", "mDu", each([](u64 a, u32 b) { return is_in_class<64, 52>(a, b); })},
  });
  table.ignore_mode(
      "rcp_f32 rcp_iflag_f32 sqrt_f32 rsq_f32 exp_f32 log_f32 exp_legacy_f32 log_legacy_f32 "
      "mad_f32 mac_f32 madak_f32 madmk_f32 mad_legacy_f32");
}

}  // namespace transom::emulator
