// The kernels of level 1.
#pragma once
#include "libraries/dense/kernels.h"

namespace transom::cublas {

using namespace dense;

enum class Update { kScale, kAxpy, kCopy, kSwap, kRotate, kRotateModified };

template <class T>
struct UpdateVectors {
  Update update;
  Matrix<T> x, y;
  Factor<T> factors[5];  // Alpha; or the cosine and sine; or rotm's parameters.
  TRANSOM_DEVICE void run() const;
};

enum class Reduction { kDot, kAbsoluteSum, kNorm, kGreatest, kLeast };

template <class T>
struct Partial {
  T sum;
  Greatest<Real<T>> greatest;
};

// Each block reduces its share of the vectors, or of `earlier`. A grid of one block writes the result, and a
// larger one writes Partials for a second launch.
template <class T>
struct ReduceVectors {
  Reduction reduction;
  Matrix<T> x, y;
  const Partial<T>* earlier;
  void* result;
  int result_size;
  TRANSOM_DEVICE void run() const;
};

// Between a vector of 16-bit numbers and packed floats.
template <class T>
struct ConvertVector {
  Matrix<T> narrow;
  float* wide;
  bool widens;
  TRANSOM_DEVICE void run() const;
};

// The last two run wherever the pointer mode puts their operands.

// rotg.
template <class T>
struct MakeRotation {
  T *a, *b;
  Real<T>* cosine;
  T* sine;

  constexpr void run() const {
    const Real<T> size_a = magnitude(*a), size_b = magnitude(*b), length = hypotenuse(size_a, size_b);
    if constexpr (kIsComplex<T>) {
      const T phase = size_a == 0 ? T{1} : *a / size_a;
      *cosine = size_b == 0 ? 1 : size_a / length;
      *sine = size_b == 0 ? T{} : phase * conj(*b) / length;
      *a = phase * length;
    } else {
      const T r = (size_a > size_b ? *a : *b) < 0 ? -length : length;
      *cosine = r == 0 ? 1 : *a / r;
      *sine = r == 0 ? 0 : *b / r;
      *a = r;
      *b = size_a > size_b || r == 0 ? *sine : *cosine != 0 ? 1 / *cosine : 1;
    }
  }
};

// rotmg. `parameters` is a flag, then h11, h21, h12 and h22, of which the flag may imply some.
template <class R>
struct MakeModifiedRotation {
  R *d1, *d2, *x1;
  const R* y1;
  R* parameters;

  constexpr void run() const {
    const R p1 = *d1 * *x1, p2 = *d2 * *y1, q1 = p1 * *x1, q2 = p2 * *y1;
    if (*d1 >= 0 && p2 == 0) {
      parameters[0] = -2;
      return;
    }
    R flag = -1, h[4] = {};
    const bool first_is_larger = taxicab(q1) > taxicab(q2);
    if (*d1 < 0 || (!first_is_larger && q2 < 0)) {
      *d1 = *d2 = *x1 = 0;
    } else if (first_is_larger) {
      flag = 0, h[0] = h[3] = 1, h[1] = -*y1 / *x1, h[2] = p2 / p1;
      const R growth = 1 - h[1] * h[2];
      *d1 /= growth, *d2 /= growth, *x1 *= growth;
    } else {
      flag = 1, h[0] = p1 / p2, h[1] = -1, h[2] = 1, h[3] = *x1 / *y1;
      const R growth = 1 + h[0] * h[3], old_d1 = *d1;
      *d1 = *d2 / growth, *d2 = old_d1 / growth, *x1 = *y1 * growth;
    }
    // The weights are kept between 4096 to the powers of -2 and 2.
    constexpr R kStep = 4096;
    for (int row = 0; row < 2; ++row) {
      R& weight = row == 0 ? *d1 : *d2;
      while (weight != weight / 2 &&
             (taxicab(weight) <= 1 / (kStep * kStep) || taxicab(weight) >= kStep * kStep)) {
        const R scale = taxicab(weight) < 1 ? 1 / kStep : kStep;
        flag = -1, weight /= scale * scale, h[row] *= scale, h[row + 2] *= scale;
        if (row == 0) *x1 *= scale;
      }
    }
    parameters[0] = flag;
    if (flag != 0) parameters[1] = h[0], parameters[4] = h[3];
    if (flag != 1) parameters[2] = h[1], parameters[3] = h[2];
  }
};

}  // namespace transom::cublas
