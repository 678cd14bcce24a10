// Elementary functions, to within a few units of the last place. Kernels have no library of NVIDIA's.
#pragma once
#include "libraries/common/device.cuh"

namespace transom::maths {

template <class S>
inline constexpr S kInfinity = __builtin_huge_val();
inline constexpr double kLn2 = 0.693147180559945309417, kLog2OfE = 1.442695040888963407360;

TRANSOM_DEVICE inline float exp(float x) {
  constexpr float kHigh = kLog2OfE, kLow = kLog2OfE - kHigh;
  const float power = x * kHigh, error = __builtin_fmaf(x, kLow, __builtin_fmaf(x, kHigh, -power));
  const float rough = __nvvm_ex2_approx_f(power);
  return abs(power) < 128 ? rough * (1 + error * float{kLn2}) : rough;
}

TRANSOM_DEVICE inline double exp(double x) {
  if (!(abs(x) < 746)) return x < 0 ? 0 : x * kInfinity<double>;
  constexpr double kLn2Low = 2.3190468138462996e-17;
  const double whole = __builtin_rint(x * kLog2OfE), rest = __builtin_fma(-whole, kLn2, x) - whole * kLn2Low;
  double sum = 1;
#pragma unroll
  for (int term = 13; term > 0; --term) sum = 1 + sum * rest * (1.0 / term);
  // In two steps, since the power alone may be out of range.
  const auto two_to = [](int64_t power) { return __builtin_bit_cast(double, (power + 1023) << 52); };
  const int power = static_cast<int>(whole);
  return sum * two_to(power / 2) * two_to(power - power / 2);
}

TRANSOM_DEVICE inline float log(float x) { return __nvvm_lg2_approx_f(x) * float{kLn2}; }

TRANSOM_DEVICE inline double log(double x) {
  if (!(x > 0 && x < kInfinity<double>)) return log(static_cast<float>(x < 0 ? -1 : x));
  // x is a power of two, times a number within a factor of the root of two of 1.
  const int64_t bits = __builtin_bit_cast(int64_t, x < 1 ? x * 0x1p54 : x),
                power = (bits - 0x3fe6a09e667f3bcd) >> 52;
  const double rest = __builtin_bit_cast(double, bits - (power << 52)), ratio = (rest - 1) / (rest + 1);
  double sum = 0;
#pragma unroll
  for (int term = 21; term > 0; term -= 2) sum = sum * ratio * ratio + 1.0 / term;
  return 2 * ratio * sum + static_cast<int>(power - (x < 1 ? 54 : 0)) * kLn2;
}

template <class S>
TRANSOM_DEVICE S sigmoid(S x) {
  return 1 / (1 + exp(-x));
}

// Near zero, Lambert's continued fraction avoids a cancellation.
template <class S>
TRANSOM_DEVICE S tanh(S x) {
  if (!(abs(x) < S{0.25})) return 2 * sigmoid(2 * x) - 1;
  S fraction = 0;
#pragma unroll
  for (int term = sizeof(S) == 4 ? 7 : 13; term > 1; term -= 2) fraction = x * x / (term + fraction);
  return x / (1 + fraction);
}

// The standard normal distribution, to 1e-7: formula 7.1.26 of Abramowitz and Stegun.
TRANSOM_DEVICE inline float normal_distribution(float x) {
  const float t = 1 / (1 + 0.3275911f * 0.70710678f * abs(x));
  const float tail =
      t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f)))) *
      exp(-x * x / 2) / 2;
  return x < 0 ? tail : 1 - tail;
}

// The approximation of that with tanh, which GELU is often given.
inline constexpr float kRootOfTwoOverPi = 0.7978845608f, kGeluCubic = 0.044715f;
TRANSOM_DEVICE inline float gelu_gate(float x) {
  return sigmoid(2 * kRootOfTwoOverPi * (x + kGeluCubic * x * x * x));
}

}  // namespace transom::maths
