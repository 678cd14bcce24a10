// The steps that the hardware offers towards a correctly rounded division, and towards reducing an angle.
#include <cmath>

#include "emulator/isa/float_formats.h"
#include "emulator/isa/vector_table.h"

namespace transom::emulator {
namespace {

template <class T>
struct Division {
  using Limits = std::numeric_limits<T>;
  static constexpr T kUp = sizeof(T) == 4 ? 0x1p64 : 0x1p128;
  static constexpr T kDown = 1 / kUp;

  static i32 exponent(T value) {
    return static_cast<i32>(std::bit_cast<BitsOf<T>>(std::fabs(value)) >> (Limits::digits - 1));
  }

  // Scales `value`, which is the numerator or the denominator, so that no later step meets a denormal.
  // The flag says that the quotient is scaled too.
  static Flagged<T> scale(T value, T denominator, T numerator) {
    if (numerator == 0 || denominator == 0) return {-Limits::quiet_NaN(), true};
    if (exponent(numerator) - exponent(denominator) >= (sizeof(T) == 4 ? 96 : 768)) {
      return {value == denominator ? value * kUp : value, true};
    }
    if (exponent(denominator) == 0) return {value * kUp, false};
    const bool tiny_reciprocal = std::fabs(denominator) > 1 / Limits::min();
    const bool tiny_quotient = std::fabs(numerator / denominator) < Limits::min() ||
                               exponent(numerator) - exponent(denominator) < Limits::min_exponent;
    if (tiny_reciprocal && tiny_quotient) return {value == denominator ? value * kDown : value, true};
    if (tiny_reciprocal) return {value * kDown, false};
    if (tiny_quotient) return {value == numerator ? value * kUp : value, true};
    return {exponent(numerator) <= (sizeof(T) == 4 ? 23 : 53) ? value * kUp : value, false};
  }

  // A fused multiply-add that undoes the quotient's scaling before its one rounding.
  [[gnu::noinline]] static T unscale(T a, T b, T c) {
    const T sum = std::fma(a, b, c);
    if (std::fabs(c) >= 2) return sum * kUp;
    const T result = sum * kDown;
    const T dropped = sum - result * kUp;
    const T beyond = std::fma(a, b, c - sum);
    const bool tie = std::fabs(dropped) == Limits::denorm_min() * kUp / 2;
    const bool past_tie = tie && beyond != 0 && std::signbit(beyond) == std::signbit(dropped);
    if (!past_tie || _MM_GET_ROUNDING_MODE() != _MM_ROUND_NEAREST) return result;
    return result + std::copysign(Limits::denorm_min(), dropped);
  }

  static T fix_up(T quotient, T denominator, T numerator) {
    const T sign = std::copysign(T{1}, denominator) * std::copysign(T{1}, numerator);
    if (std::isnan(numerator)) return numerator + numerator;
    if (std::isnan(denominator)) return denominator + denominator;
    const bool special =
        denominator == 0 || numerator == 0 || std::isinf(denominator) || std::isinf(numerator);
    const bool underflow = exponent(numerator) - exponent(denominator) < (sizeof(T) == 4 ? -150 : -1075);
    // In these cases the host's quotient is the NaN, zero, infinity or extreme that the mode asks for.
    if (special || underflow) return numerator / denominator;
    if (!std::isfinite(quotient)) return sign * Limits::max() * 2;
    return std::copysign(quotient, sign);
  }

  // Whether no step of a division needs to treat this value specially.
  static bool is_moderate(T value) {
    constexpr T kLimit = sizeof(T) == 4 ? 0x1p44 : 0x1p380;
    return (std::fabs(value) > 1 / kLimit) & (std::fabs(value) < kLimit);
  }

  static void add(VectorTable& table, std::string_view suffix, Type type) {
    constexpr Computation kModerate =
        each([](u32, T b, T c) -> bool { return is_moderate(b) & is_moderate(c); });
    constexpr Computation kKeep = each([](T a) { return Flagged<T>{a, false}; });
    constexpr Computation kScale = each_active([](T a, T b, T c) { return scale(a, b, c); });
    constexpr Computation kUnscaled = each([](u32, u32, u32, u32 scaled) { return scaled == 0; });
    constexpr Computation kFuse = each([](T a, T b, T c) { return std::fma(a, b, c); });
    constexpr Computation kUnscale = each_active([](T a, T b, T c) { return unscale(a, b, c); });
    constexpr Computation kSound =
        each([](T a, T b, T c) -> bool { return is_moderate(a) & is_moderate(b) & is_moderate(c); });
    constexpr Computation kSign = each([](T a, T b, T c) { return std::copysign(a, b * c); });
    constexpr Computation kFixUp = each_active([](T a, T b, T c) { return fix_up(a, b, c); });
    table.add(
        suffix, type,
        {
            {"div_scale_#", "#+###", kWithShortcut<kModerate, kKeep, kScale>},
            // Its inputs are never flushed.
            {"div_fmas_#", type == kDouble ? "#DDDm" : "#bbbm", kWithShortcut<kUnscaled, kFuse, kUnscale>},
            {"div_fixup_# div_fixup_legacy_#", "####", kWithShortcut<kSound, kSign, kFixUp>},
        });
  }
};

// The first 1,201 bits after the point of 2/pi.
constexpr u64 kTwoOverPi[] = {0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
                              0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
                              0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
                              0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
                              0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};

double two_over_pi_segment(double angle, u32 segment) {
  const i32 exponent = Division<double>::exponent(angle);
  const i32 first_bit = static_cast<i32>(segment % 32) * 53 + std::max(exponent - 1077, 0);
  const auto word = [](size_t index) { return index < std::size(kTwoOverPi) ? kTwoOverPi[index] : 0; };
  const u64 bits =
      word(first_bit / 64) << first_bit % 64 | word(first_bit / 64 + 1) >> 1 >> (63 - first_bit % 64);
  return std::ldexp(static_cast<double>(bits >> 11), -53 - first_bit + (exponent >= 1968 ? 128 : 0));
}

}  // namespace

void add_division_operations(VectorTable& table) {
  Division<float>::add(table, "f16", kHalf);
  Division<float>::add(table, "f32", kFloat);
  Division<double>::add(table, "f64", kDouble);
  table.add(
      {{"trig_preop_f64", "ddu", each_active([](double a, u32 b) { return two_over_pi_segment(a, b); })}});
}

}  // namespace transom::emulator
