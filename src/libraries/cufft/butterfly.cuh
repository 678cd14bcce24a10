// Forward transforms of a few numbers in registers. Everything unrolls, and the roots become constants.
#pragma once
#include "libraries/common/device.cuh"

namespace transom::cufft {

using maths::Complex;

// The powers of exp(-2 pi i / kRadix), from Taylor's series about the nearest quarter turn.
template <class T, int kRadix>
struct Roots {
  Complex<T> of[kRadix];

  constexpr Roots() {
    for (int k = 0; k < kRadix; ++k) {
      const int quarters = (8 * k + kRadix) / (2 * kRadix);
      const double angle = -1.5707963267948966 * (4 * k - quarters * kRadix) / kRadix;
      Complex<double> root = 1;
      for (int term = 20; term > 0; --term)
        root = Complex<double>(1) + root * Complex<double>(0, angle / term);
      for (int turn = 0; turn < quarters; ++turn) root = {root.im, -root.re};
      of[k] = {static_cast<T>(root.re), static_cast<T>(root.im)};
    }
  }
};

template <class T>
constexpr Complex<T> times_minus_i(Complex<T> value) {
  return {value.im, -value.re};
}

template <class T, int kRadix>
[[gnu::always_inline]] TRANSOM_DEVICE inline void butterfly(Complex<T> (&x)[kRadix]) {
  constexpr int kHalf = kRadix / 2;
  constexpr Roots<T, kRadix> kRoots;
  if constexpr (kRadix % 2 == 0) {
    Complex<T> even[kHalf], odd[kHalf];
#pragma unroll
    for (int k = 0; k < kHalf; ++k) {
      even[k] = x[k] + x[k + kHalf];
      odd[k] = x[k] - x[k + kHalf];
      if (k != 0) odd[k] = 2 * k == kHalf ? times_minus_i(odd[k]) : odd[k] * kRoots.of[k];
    }
    butterfly(even);
    butterfly(odd);
#pragma unroll
    for (int k = 0; k < kHalf; ++k) {
      x[2 * k] = even[k];
      x[2 * k + 1] = odd[k];
    }
  } else if constexpr (kRadix > 1) {
    // Outputs k and kRadix - k share their cosine terms, and their sine terms but for the sign.
    const Complex<T> first = x[0];
    Complex<T> sums[kHalf], differences[kHalf];
#pragma unroll
    for (int j = 0; j < kHalf; ++j) {
      sums[j] = x[j + 1] + x[kRadix - 1 - j];
      differences[j] = x[j + 1] - x[kRadix - 1 - j];
      x[0] += sums[j];
    }
#pragma unroll
    for (int k = 1; k <= kHalf; ++k) {
      Complex<T> cosines = first + sums[0] * kRoots.of[k].re, sines = differences[0] * kRoots.of[k].im;
#pragma unroll
      for (int j = 1; j < kHalf; ++j) {
        cosines += sums[j] * kRoots.of[(j + 1) * k % kRadix].re;
        sines += differences[j] * kRoots.of[(j + 1) * k % kRadix].im;
      }
      x[k] = cosines - times_minus_i(sines);
      x[kRadix - k] = cosines + times_minus_i(sines);
    }
  }
}

}  // namespace transom::cufft
