#include "tests/conformance/numbers.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>

namespace transom::conformance {
namespace {

constexpr int kRealDigits = std::numeric_limits<Real>::digits;
static_assert(kRealDigits >= 64);

constexpr Type kTypes[] = {
    {"pred", Type::kPredicate, 1},
    {"b8", Type::kBits, 8},
    {"b16", Type::kBits, 16},
    {"b32", Type::kBits, 32},
    {"b64", Type::kBits, 64},
    {"u2", Type::kUnsigned, 2},
    {"u4", Type::kUnsigned, 4},
    {"u8", Type::kUnsigned, 8},
    {"u16", Type::kUnsigned, 16},
    {"u32", Type::kUnsigned, 32},
    {"u64", Type::kUnsigned, 64},
    {"u16x2", Type::kUnsigned, 16, 2},
    {"s2", Type::kSigned, 2},
    {"s4", Type::kSigned, 4},
    {"s8", Type::kSigned, 8},
    {"s16", Type::kSigned, 16},
    {"s32", Type::kSigned, 32},
    {"s64", Type::kSigned, 64},
    {"s16x2", Type::kSigned, 16, 2},
    {"e4m3x2", Type::kFloat, 8, 2, 4, 0, false},
    {"e5m2x2", Type::kFloat, 8, 2, 5},
    {"f16", Type::kFloat, 16, 1, 5},
    {"f16x2", Type::kFloat, 16, 2, 5},
    {"bf16", Type::kFloat, 16, 1, 8},
    {"bf16x2", Type::kFloat, 16, 2, 8},
    {"tf32", Type::kFloat, 32, 1, 8, 13},
    {"f32", Type::kFloat, 32, 1, 8},
    {"f32x2", Type::kFloat, 32, 2, 8},
    {"f64", Type::kFloat, 64, 1, 11},
    // The rest are not PTX's. This one is what rcp.approx.ftz.f64 works in.
    {"upper_f64", Type::kFloat, 64, 1, 11, 32},
    // These choose other test values: shift counts and bit positions, and four edge values of a byte.
    {"count", Type::kUnsigned, 32},
    {"bytes", Type::kBits, 32},
};

// Several times as fast as ldexp, for the exponents that PTX's types have.
Real power_of_two(int exponent) {
  const int half = exponent / 2;
  const auto power = [](uint64_t n) { return Real{std::bit_cast<double>((n + 1023) << 52)}; };
  return std::abs(half) < 1022 ? power(half) * power(exponent - half) : std::ldexp(Real{1}, exponent);
}

}  // namespace

const Type* find_type(std::string_view name) {
  const Type* found = std::ranges::find(kTypes, name, &Type::name);
  return found == std::end(kTypes) ? nullptr : found;
}

Real Type::smallest_normal() const { return power_of_two(min_exponent()); }

Real Type::largest_finite() const {
  const uint64_t below_top = has_infinity ? uint64_t{1} << fraction_bits() : 1;
  return decode((((sign_bit() - 1) >> unused_bits) - below_top) << unused_bits);
}

Real Type::spacing(Real value) const {
  return power_of_two(std::max(std::ilogb(value), min_exponent()) - fraction_bits());
}

Real Type::decode(uint64_t pattern) const {
  const uint64_t one = uint64_t{1} << fraction_bits();
  const uint64_t fraction = pattern >> unused_bits & (one - 1);
  const int top = (1 << exponent_bits) - 1;
  const int exponent = pattern >> (unused_bits + fraction_bits()) & top;
  Real magnitude = (exponent == 0 ? fraction : one + fraction) *
                   power_of_two(std::max(exponent, 1) - 1 + min_exponent() - fraction_bits());
  if (exponent == top && has_infinity) magnitude = fraction == 0 ? INFINITY : NAN;
  if (exponent == top && fraction == one - 1) magnitude = NAN;
  return (pattern & sign_bit()) != 0 ? -magnitude : magnitude;
}

uint64_t Type::encode(Real value) const {
  if (std::isnan(value)) return (sign_bit() - 1) >> unused_bits << unused_bits;
  uint64_t magnitude = ((uint64_t{1} << exponent_bits) - 1) << fraction_bits();
  if (std::isfinite(value)) {
    // The leading one of a normal number carries into the exponent.
    const uint64_t exponent = std::max(std::ilogb(value), min_exponent()) - min_exponent();
    magnitude = (exponent << fraction_bits()) + uint64_t(std::fabs(value) / spacing(value));
  }
  return (std::signbit(value) ? sign_bit() : 0) | magnitude << unused_bits;
}

Real Type::round(Real value, Rounding rounding) const {
  if (!std::isfinite(value)) return value;
  const Real step = spacing(value), largest = largest_finite();
  const Real rounded = round_to_integer(value / step, rounding) * step;
  if (std::fabs(rounded) <= largest) return rounded;
  const bool is_towards_zero =
      rounding == Rounding::kZero || rounding == (value < 0 ? Rounding::kUp : Rounding::kDown);
  return std::copysign(is_towards_zero ? largest : INFINITY, value);
}

Real Type::flush(Real value) const {
  return std::fabs(value) < smallest_normal() ? std::copysign(Real{0}, value) : value;
}

Integer extend(Integer value, unsigned bits, bool is_signed) {
  const Integer range = Integer{1} << bits, low = value & (range - 1);
  return is_signed && bits != 0 && low >= range / 2 ? low - range : low;
}

Real round_to_integer(Real value, Rounding rounding) {
  switch (rounding) {
    case Rounding::kZero: return std::trunc(value);
    case Rounding::kDown: return std::floor(value);
    case Rounding::kUp: return std::ceil(value);
    case Rounding::kAway: return std::round(value);
    default: return std::rint(value);
  }
}

Real compute_for_rounding(Real (*operation)(Real, Real, Real), Real a, Real b, Real c, Rounding rounding) {
  const auto compute = [&](int direction) {
    const volatile Real first = a;  // Keeps the compiler from sharing the results, or moving them.
    std::fesetround(direction);
    const volatile Real result = operation(first, b, c);
    std::fesetround(FE_TONEAREST);
    return Real{result};
  };
  const Real below = compute(FE_DOWNWARD), above = compute(FE_UPWARD);
  if (std::isnan(below)) return below;
  // These may be zeros of different signs.
  if (below == above) return rounding == Rounding::kDown ? below : above;
  int exponent = 0;
  const Real halved = std::ldexp(std::frexp(below, &exponent), kRealDigits - 1);
  return halved == std::trunc(halved) ? above : below;
}

}  // namespace transom::conformance
