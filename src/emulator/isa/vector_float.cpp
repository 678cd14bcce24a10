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

template <bool Largest, Nans Rule, class T, class Word>
Lanes<T, Word> extreme(Lanes<T, Word> a, Lanes<T, Word> b) {
  const Lanes<T, Word> quiet = std::bit_cast<T>(kQuietBit<T>);
  const auto wins = [&](auto x) {
    return Rule == Nans::kAnyWins ? isnan(x) : isnan(x) & (((x & quiet) | 1) == 1);
  };
  auto value = select(a == b, Largest ? a & b : a | b, Largest ? max(a, b) : min(a, b));  // Orders the zeros.
  value = select(isnan(b), a, value);
  if constexpr (Rule != Nans::kIgnored) value = select(wins(a), a, select(wins(b), b, value));
  return value | (as<T>(isnan(value)) & quiet);
}

template <class T, Nans Rule>
void add_extremes(VectorTable& table, const std::string& suffix, Type type) {
  static constexpr auto kMin = [](auto a, auto b) { return extreme<false, Rule>(a, b); };
  static constexpr auto kMax = [](auto a, auto b) { return extreme<true, Rule>(a, b); };
  constexpr bool kNew = Rule == Nans::kAnyWins;
  table.add(suffix, type,
            {
                {kNew ? "minimum_#" : "min_#", "###", on<T, T>(kMin)},
                {kNew ? "maximum_#" : "max_#", "###", on<T, T>(kMax)},
            });
  if constexpr (sizeof(T) == 4) {
    table.add(suffix, type,
              {
                  {kNew ? "minimum3_#" : "min3_#", "####",
                   on<T, T, T>([](auto a, auto b, auto c) { return kMin(kMin(a, b), c); })},
                  {kNew ? "maximum3_#" : "max3_#", "####",
                   on<T, T, T>([](auto a, auto b, auto c) { return kMax(kMax(a, b), c); })},
                  {kNew ? "minimummaximum_#" : "minmax_#", "####",
                   on<T, T, T>([](auto a, auto b, auto c) { return kMax(kMin(a, b), c); })},
                  {kNew ? "maximumminimum_#" : "maxmin_#", "####",
                   on<T, T, T>([](auto a, auto b, auto c) { return kMin(kMax(a, b), c); })},
              });
  }
  if constexpr (sizeof(T) == 4 && !kNew) {
    table.add(suffix, type, {{"med3_#", "####", on<T, T, T>([](auto a, auto b, auto c) {
                                return select(isnan(a) | isnan(b) | isnan(c), kMin(kMin(a, b), c),
                                              kMax(kMin(a, b), kMin(kMax(a, b), c)));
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
constexpr auto kHalfFma = [](auto a, auto b, auto c) {
  const auto product = a * b;
  const auto sum = product + c;
  const auto product_larger = fabs(product) > fabs(c);
  const auto error = select(product_larger, c, product) - (sum - select(product_larger, product, c));
  const auto toward_zero = as<u32>(sum ^ error) >> 31;
  return select(fabs(error) > 0, (as<u32>(sum) - toward_zero) | 1, as<u32>(sum));
};

// The sum of `Terms` powers of x, from the constant up, each times `coefficient(power)`.
template <int Terms, class Word, class Coefficient>
Lanes<double, Word> series(Lanes<double, Word> x, Coefficient /*coefficient*/) {
  static constexpr auto kCoefficients = [] {
    std::array<double, Terms> all{};
    for (int power = 0; power < Terms; ++power) all[power] = Coefficient{}(power);
    return all;
  }();
  Lanes<double, Word> sum = kCoefficients.back();
  for (int power = Terms - 2; power >= 0; --power) sum = fma(sum, x, kCoefficients[power]);
  return sum;
}

constexpr double taylor_term(double x, int power) {
  return power == 0 ? 1 : taylor_term(x, power - 1) * x / power;
}

// These four are within 1e-11 of the truth before they are rounded.
template <class Word>
Lanes<float, Word> exp_base_two(Lanes<float, Word> x) {
  x = min(200, max(-200, x));
  const auto whole = x.template rounded<host::kToNearest>();
  const auto mantissa = precisely(
      [](auto rest) {
        return series<10>(rest, [](int power) { return taylor_term(std::numbers::ln2, power); });
      },
      x - whole);
  const auto exponent = whole.template with<host::kIntegerFromFloat, i32>();
  const auto power = [](auto part) { return as<float>((part + 127) << 23); };
  return mantissa * power(exponent >> 1) * power(exponent - (exponent >> 1));
}

// Denormals never get here: they are flushed, or widened from halves.
template <class Word>
Lanes<float, Word> log_base_two(Lanes<float, Word> x) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto exponent = (as<i32>(x) - std::bit_cast<i32>(std::numbers::sqrt2_v<float> / 2)) >> 23;
  const auto logarithm = precisely(
      [](auto mantissa, auto whole) {
        const auto ratio = (mantissa - 1) / (mantissa + 1);
        return fma(
            ratio,
            series<7>(ratio * ratio, [](int power) { return 2 * std::numbers::log2e / (2 * power + 1); }),
            whole);
      },
      as<float>(as<i32>(x) - (exponent << 23)), from_signed(exponent));
  return select(x == 0, Lanes<float, Word>(-kInfinity),
                select((x > 0) & (x < kInfinity), cleared(x == 1, logarithm), sqrt(x)));
}

// For at most a quarter of a revolution.
template <class Word>
Lanes<double, Word> sine_near_zero(Lanes<double, Word> turns) {
  return turns * series<8>(turns * turns, [](int power) {
           return taylor_term(2 * std::numbers::pi, 2 * power + 1) * (power % 2 == 0 ? 1 : -1);
         });
}

constexpr auto kSine = [](auto turns) {
  const auto rest = select(turns == 0, turns, turns - turns.template rounded<host::kToNearest>());
  const auto folded = select(fabs(rest) > 0.25F, ((rest & -0.0F) | 0.5F) - rest, rest);
  return precisely([](auto x) { return sine_near_zero(x); }, folded);
};

constexpr auto kCosine = [](auto turns) {
  const auto rest = turns - turns.template rounded<host::kToNearest>();
  return select(isnan(rest), rest, precisely([](auto x) { return sine_near_zero(0.25 - x); }, fabs(rest)));
};

constexpr auto kInverseRoot = [](auto a) { return 1 / sqrt(a); };

// The hardware's double-precision square root has only about single precision.
double rough_square_root(double value) {
  return std::bit_cast<double>(std::bit_cast<u64>(std::sqrt(value)) >> 26 << 26);
}

template <class T>
void add_float_type(VectorTable& table, const std::string& suffix, Type type) {
  table.add(
      suffix, type,
      {
          {"add_#", "###", on<T, T>([](auto a, auto b) { return a + b; })},
          {"mul_#", "###", on<T, T>([](auto a, auto b) { return a * b; })},
          {"fma_# fmac_# fmaak_# fmamk_#", "####",
           on<T, T, T>([](auto a, auto b, auto c) { return fma(a, b, c); })},
          {"floor_#", "##", on<T>([](auto a) { return a.template rounded<host::kDown>(); })},
          {"ceil_#", "##", on<T>([](auto a) { return a.template rounded<host::kUp>(); })},
          {"trunc_#", "##", on<T>([](auto a) { return a.template rounded<host::kTowardZero>(); })},
          {"rndne_#", "##", on<T>([](auto a) { return a.template rounded<host::kToNearest>(); })},
          {"fract_#", "##", each([](T a) { return fraction(a, 1 - std::numeric_limits<T>::epsilon() / 2); })},
          {"frexp_mant_#", "##", each([](T a) { return mantissa_and_exponent(a).first; })},
          {"frexp_exp_i32_# frexp_exp_i16_#", type == kHalf ? "s#" : "u#",
           each([](T a) { return mantissa_and_exponent(a).second; })},
          {"rcp_# rcp_iflag_#", "##", on<T>([](auto a) { return 1 / a; })},
          {"cmp_f_#", "m##", table.find("cmp_f_u32")->compute},
          {"cmp_t_# cmp_tru_#", "m##", table.find("cmp_t_u32")->compute},
          {"cmp_eq_#", "m##", on<T, T>([](auto a, auto b) { return a == b; })},
          {"cmp_lt_#", "m##", on<T, T>([](auto a, auto b) { return a < b; })},
          {"cmp_le_#", "m##", on<T, T>([](auto a, auto b) { return a <= b; })},
          {"cmp_gt_#", "m##", on<T, T>([](auto a, auto b) { return a > b; })},
          {"cmp_ge_#", "m##", on<T, T>([](auto a, auto b) { return a >= b; })},
          {"cmp_lg_#", "m##",
           on<T, T>([](auto a, auto b) { return a.template is<host::kIsLessOrGreater>(b); })},
          {"cmp_o_#", "m##", on<T, T>([](auto a, auto b) { return ~a.template is<host::kIsUnordered>(b); })},
          {"cmp_u_#", "m##", on<T, T>([](auto a, auto b) { return a.template is<host::kIsUnordered>(b); })},
          {"cmp_neq_#", "m##", on<T, T>([](auto a, auto b) { return a != b; })},
          {"cmp_nlt_#", "m##", on<T, T>([](auto a, auto b) { return ~(a < b); })},
          {"cmp_nle_#", "m##", on<T, T>([](auto a, auto b) { return ~(a <= b); })},
          {"cmp_ngt_#", "m##", on<T, T>([](auto a, auto b) { return ~(a > b); })},
          {"cmp_nge_#", "m##", on<T, T>([](auto a, auto b) { return ~(a >= b); })},
          {"cmp_nlg_#", "m##",
           on<T, T>([](auto a, auto b) { return ~a.template is<host::kIsLessOrGreater>(b); })},
      });
  add_extremes<T, Nans::kSignallingWins>(table, suffix, type);
  add_extremes<T, Nans::kIgnored>(table, "num_" + suffix, type);
  add_extremes<T, Nans::kAnyWins>(table, suffix, type);
  if constexpr (sizeof(T) == 4) {
    table.add(
        suffix, type,
        {
            {"sub_#", "###", on<T, T>([](auto a, auto b) { return a - b; })},
            {"subrev_#", "###", on<T, T>([](auto a, auto b) { return b - a; })},
            {"ldexp_#", type == kHalf ? "##s" : "##u", each([](T a, i32 b) { return scale_by_power(a, b); })},
            {"sqrt_#", "##", on<T>([](auto a) { return sqrt(a); })},
            {"rsq_#", "##", on<T>([](auto a) { return precisely(kInverseRoot, a); })},
            {"exp_# exp_legacy_#", "##", on<T>([](auto a) { return exp_base_two(a); })},
            {"log_# log_legacy_#", "##", on<T>([](auto a) { return log_base_two(a); })},
            {"sin_#", "##", on<T>(kSine)},
            {"cos_#", "##", on<T>(kCosine)},
        });
  }
}

}  // namespace

void add_float_operations(VectorTable& table) {
  add_float_type<float>(table, "f16", kHalf);
  add_float_type<float>(table, "f32", kFloat);
  add_float_type<double>(table, "f64", kDouble);
  constexpr Computation kInRange = each([](u32, u32 exponent) { return exponent + 1022 < 2046; });
  constexpr Computation kScale = each([](double a, i32 exponent) { return a * power_of_two(exponent); });
  constexpr Computation kScaleAny =
      each_active([](double a, i32 exponent) { return std::scalbn(a, exponent); });
  const Computation fused = table.find("fma_f32")->compute;
  table.add({
      {"fma_f16 fmac_f16 fmaak_f16 fmamk_f16 fma_legacy_f16", "hhhh", on<float, float, float>(kHalfFma)},
      {"fma_mix_f32", "ffff", fused},
      {"fma_mixlo_f16 fma_mixhi_f16", "hfff", fused},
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
      {"mullit_f32", "ffff", each([](float a, float b, float c) {
         constexpr float kLowest = std::numeric_limits<float>::lowest();
         return b > kLowest && c > 0 ? (a == 0 || b == 0 ? 0 : a * b) : kLowest;
       })},
      {"fract_f16", "hh", each([](float a) { return fraction(a, 1 - 0x1p-11F); })},
      {"rsq_f64", "dd", on<double>(kInverseRoot)},
      {"ldexp_f64", "ddu", kWithShortcut<kInRange, kScale, kScaleAny>},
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
