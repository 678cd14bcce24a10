// The elementary functions that the distributions need. Kernels have no maths library, and this way the
// host's generators compute what the GPU's do.
#pragma once
#include <limits>

#include "libraries/common/numbers.h"

namespace transom::curand {

template <class T>
inline constexpr bool kIsFloat = std::is_same_v<T, float>;
template <class T>
using BitsOf = std::conditional_t<kIsFloat<T>, int32_t, int64_t>;
template <class T>
inline constexpr int kFractionBits = std::numeric_limits<T>::digits - 1;

template <class T>
constexpr T square_root(T x) {
  return kIsFloat<T> ? __builtin_sqrtf(x) : __builtin_sqrt(x);
}

// The sum, for n from kFirst to kLast, of x^(n - kFirst) times coefficient(n).
template <int kFirst, int kLast, class T, class Coefficient>
constexpr T series(T x, Coefficient coefficient) {
  constexpr T kCoefficient = Coefficient{}(kFirst);
  if constexpr (kFirst == kLast) {
    return kCoefficient;
  } else {
    return kCoefficient + x * series<kFirst + 1, kLast>(x, coefficient);
  }
}

constexpr double inverse_factorial(int n) { return n == 0 ? 1 : inverse_factorial(n - 1) / n; }

// For a positive, normal x.
template <class T>
constexpr T logarithm(T x) {
  const auto bits = __builtin_bit_cast(BitsOf<T>, x);
  const auto exponent = (bits - __builtin_bit_cast(BitsOf<T>, T(0.7071067811865476))) >> kFractionBits<T>;
  const T near_one = __builtin_bit_cast(T, bits - (exponent << kFractionBits<T>));
  const T s = (near_one - 1) / (near_one + 1);
  return static_cast<int>(exponent) * T(0.6931471805599453) +
         s * series<0, kIsFloat<T> ? 4 : 10>(s * s, [](int n) { return 2.0 / (2 * n + 1); });
}

template <class T>
constexpr T exponential(T x) {
  constexpr int kBias = std::numeric_limits<T>::max_exponent - 1;
  if (!(x < kBias)) return x * std::numeric_limits<T>::infinity();
  if (x < -kBias) return 0;
  const int twos = static_cast<int>(x * T(1.4426950408889634) + (x < 0 ? T(-0.5) : T(0.5)));
  // The first part of log 2 is short enough for its product to be exact.
  const T rest = x - twos * T(0.693145751953125) - twos * T(1.4286068203094173e-06);
  const auto power = [](int n) { return __builtin_bit_cast(T, BitsOf<T>{n + kBias} << kFractionBits<T>); };
  return series<0, kIsFloat<T> ? 7 : 13>(rest, [](int n) { return inverse_factorial(n); }) * power(twos / 2) *
         power(twos - twos / 2);
}

// The cosine and the sine of a fraction of a turn.
template <class T>
constexpr maths::Complex<T> on_circle(T turns) {
  constexpr int kLast = kIsFloat<T> ? 4 : 8;
  const int quarters = static_cast<int>(4 * turns + T(0.5));
  const T x = (4 * turns - quarters) * T(1.5707963267948966);
  maths::Complex<T> point{series<0, kLast>(-x * x, [](int n) { return inverse_factorial(2 * n); }),
                          series<0, kLast>(-x * x, [](int n) { return inverse_factorial(2 * n + 1); }) * x};
  if ((quarters & 1) != 0) point = {-point.im, point.re};
  return (quarters & 2) != 0 ? -point : point;
}

template <class... Rest>
constexpr double polynomial(double x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

// The normal distribution's quantile, by Wichura's algorithm AS 241.
constexpr double normal_quantile(double p) {
  const double q = p - 0.5;
  if (q >= -0.425 && q <= 0.425) {
    const double r = 0.180625 - q * q;
    return q *
           polynomial(r, 3.3871328727963666, 133.14166789178438, 1971.5909503065514, 13731.693765509461,
                      45921.953931549871, 67265.770927008701, 33430.575583588128, 2509.0809287301227) /
           polynomial(r, 1.0, 42.313330701600911, 687.18700749205791, 5394.1960214247511, 21213.794301586596,
                      39307.895800092711, 28729.085735721943, 5226.4952788528546);
  }
  const double r = square_root(-logarithm(q < 0 ? p : 1 - p));
  const double size =
      r <= 5 ? polynomial(r - 1.6, 1.4234371107496836, 4.6303378461565453, 5.7694972214606914,
                          3.6478483247632046, 1.2704582524523684, 0.24178072517745061, 2.2723844989269185e-2,
                          7.7454501427834141e-4) /
                   polynomial(r - 1.6, 1.0, 2.0531916266377588, 1.6763848301838038, 0.68976733498510000,
                              0.14810397642748007, 1.5198666563616457e-2, 5.4759380849953449e-4,
                              1.0507500716444168e-9)
             : polynomial(r - 5, 6.6579046435011038, 5.4637849111641144, 1.7848265399172913,
                          0.29656057182850489, 2.6532189526576123e-2, 1.2426609473880784e-3,
                          2.7115555687434876e-5, 2.0103343992922881e-7) /
                   polynomial(r - 5, 1.0, 0.59983220655588794, 0.13692988092273581, 1.4875361290850615e-2,
                              7.8686913114561326e-4, 1.8463183175100547e-5, 1.4215117583164459e-7,
                              2.0442631033899398e-15);
  return q < 0 ? -size : size;
}

}  // namespace transom::curand
