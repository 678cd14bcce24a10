// The element types, for host code and kernels alike: clang compiles constexpr functions for both.
#pragma once
#include <cstdint>
#include <type_traits>

#ifdef __CUDA__
#define TRANSOM_DEVICE __attribute__((device))
#else
#define TRANSOM_DEVICE
#endif

namespace transom::maths {

using Half = _Float16;
using Bfloat16 = __bf16;

// Laid out as cuComplex is, but less aligned. `Complex<float>{}` is zero.
template <class R>
struct Complex {
  R re, im;

  Complex() = default;
  constexpr Complex(R real, R imaginary = 0) : re(real), im(imaginary) {}

  friend constexpr bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend constexpr Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend constexpr Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend constexpr Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend constexpr Complex operator*(Complex a, R b) { return {a.re * b, a.im * b}; }
  friend constexpr Complex operator*(R a, Complex b) { return b * a; }
  friend constexpr Complex operator*(Complex a, Complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  friend constexpr Complex operator/(Complex a, R b) { return {a.re / b, a.im / b}; }
  // Scaled first, so that the divisor's square neither overflows nor vanishes.
  friend constexpr Complex operator/(Complex a, Complex b) {
    const R scale = (b.re < 0 ? -b.re : b.re) + (b.im < 0 ? -b.im : b.im);
    b = b / scale;
    return a / scale * Complex{b.re, -b.im} / (b.re * b.re + b.im * b.im);
  }
  constexpr Complex& operator+=(Complex other) { return *this = *this + other; }
  constexpr Complex& operator-=(Complex other) { return *this = *this - other; }
  constexpr Complex& operator*=(Complex other) { return *this = *this * other; }
};

template <class T>
inline constexpr bool kIsComplex = false;
template <class R>
inline constexpr bool kIsComplex<Complex<R>> = true;

template <class T>
constexpr auto real(T value) {
  if constexpr (kIsComplex<T>) {
    return value.re;
  } else {
    return value;
  }
}

template <class T>
using Real = decltype(real(T{}));

template <class T>
constexpr Real<T> imag(T value) {
  if constexpr (kIsComplex<T>) {
    return value.im;
  } else {
    return 0;
  }
}

template <class T>
constexpr T conj(T value) {
  if constexpr (kIsComplex<T>) value.im = -value.im;
  return value;
}

template <class T>
constexpr Real<T> squared_magnitude(T value) {
  return real(value * conj(value));
}

// A factor such as alpha, which the pointer mode puts on the host or on the device. Kernels call get().
template <class T>
struct Scalar {
  T value;
  const T* on_device = nullptr;

  constexpr T get() const { return on_device != nullptr ? *on_device : value; }
};

}  // namespace transom::maths
