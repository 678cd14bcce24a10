// One view for all of BLAS's kinds of matrix and vector, so that a few kernels serve its many functions.
#pragma once
#include "libraries/common/kernel.h"

namespace transom::dense {

using namespace maths;

template <class T>
constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class R>
constexpr R square_root(R x) {
  return sizeof(R) == 4 ? __builtin_sqrtf(x) : __builtin_sqrt(x);
}

// |re| + |im|, by which BLAS compares and sums.
template <class T>
constexpr Real<T> taxicab(T x) {
  return larger(real(x), -real(x)) + larger(imag(x), -imag(x));
}

// sqrt(a² + b²), without overflow.
template <class R>
constexpr R hypotenuse(R a, R b) {
  a = taxicab(a), b = taxicab(b);
  if (a == b || a == 0 || b == 0) return a == b ? a * square_root(R{2}) : a + b;
  const R most = a < b ? b : a, ratio = a < b ? a / b : b / a;
  return most * square_root(1 + ratio * ratio);
}

template <class T>
constexpr Real<T> magnitude(T x) {
  return kIsComplex<T> ? hypotenuse(real(x), imag(x)) : taxicab(x);
}

// The type in which sums of a T are formed.
template <class T>
using Sum = std::conditional_t<sizeof(T) == 2, float, T>;

// A factor such as alpha. On the device it may be stored in a narrower type than it is used in.
template <class T>
struct Factor {
  T value;
  const void* on_device = nullptr;
  enum : char { kOwn, kReal, kHalf } stored_as = kOwn;
  bool conjugated = false;

  constexpr T get() const {
    T result = value;
    if (on_device != nullptr) {
      if (stored_as == kOwn) result = *static_cast<const T*>(on_device);
      if (stored_as == kReal) result = *static_cast<const Real<T>*>(on_device);
      if (stored_as == kHalf) result = static_cast<Real<T>>(*static_cast<const Half*>(on_device));
    }
    return conjugated ? conj(result) : result;
  }
};

enum class Mirror : char { kNone, kSymmetric, kHermitian };
inline constexpr int64_t kUnlimited = int64_t{1} << 60;

template <class T>
struct Matrix {
  T* data;
  int64_t rows, columns;
  int64_t row_stride, column_stride;
  int64_t offset = 0;

  // A batch lies at equal steps from `data`, or where `pointers` says.
  int64_t count = 1, batch_stride = 0;
  T* const* pointers = nullptr;

  // How many diagonals are stored on each side of the main one. The others are zero, or mirror these.
  int64_t below = kUnlimited, above = kUnlimited;
  Mirror mirror = Mirror::kNone;
  bool unit_diagonal = false, conjugated = false;
  // In packed storage, each column is one longer (1) or shorter (-1) than the last.
  signed char row_growth = 0, column_growth = 0;

  constexpr bool empty() const { return rows <= 0 || columns <= 0 || count <= 0; }
  constexpr bool packed() const { return row_growth != 0 || column_growth != 0; }
  constexpr bool stores(int64_t i, int64_t j) const { return i - j <= below && j - i <= above; }
  constexpr int64_t reach_below() const { return mirror == Mirror::kNone ? below : larger(below, above); }
  constexpr int64_t reach_above() const { return mirror == Mirror::kNone ? above : larger(below, above); }

  constexpr Matrix member(int64_t index) const {
    Matrix one = *this;
    one.data = (pointers != nullptr ? pointers[index] : data + index * batch_stride) + offset;
    return one;
  }

  // The next four are for a member(). This one ignores all structure.
  constexpr T& operator()(int64_t i, int64_t j) const { return data[i * row_stride + j * column_stride]; }

  constexpr T& stored(int64_t i, int64_t j) const {
    if (!packed()) return (*this)(i, j);
    return (&(*this)(i, j))[(row_growth * i * (i + 1) + column_growth * j * (j + 1)) / 2];
  }

  constexpr T get(int64_t i, int64_t j) const {
    const bool mirrored = !stores(i, j), hermitian = mirror == Mirror::kHermitian;
    if (mirrored && (mirror == Mirror::kNone || !stores(j, i))) return T{};
    if (i == j && unit_diagonal) return T{1};
    const T value = stored(mirrored ? j : i, mirrored ? i : j);
    if (i == j && hermitian) return real(value);
    return conjugated != (mirrored && hermitian) ? conj(value) : value;
  }

  constexpr void set(int64_t i, int64_t j, T value) const {
    stored(i, j) = i == j && mirror == Mirror::kHermitian ? T{real(value)} : value;
  }

  constexpr Matrix transposed() const {
    Matrix result = *this;
    result.rows = columns, result.row_stride = column_stride, result.row_growth = column_growth;
    result.columns = rows, result.column_stride = row_stride, result.column_growth = row_growth;
    result.below = above, result.above = below;
    return result;
  }

  constexpr Matrix conjugate(bool wanted = true) const {
    Matrix result = *this;
    result.conjugated = conjugated != wanted;
    return result;
  }

  constexpr Matrix adjoint() const { return transposed().conjugate(); }

  constexpr Matrix band(int64_t diagonals_below, int64_t diagonals_above) const {
    Matrix result = *this;
    result.below = diagonals_below, result.above = diagonals_above;
    return result;
  }

  constexpr Matrix lower() const { return band(kUnlimited, 0); }
  constexpr Matrix upper() const { return band(0, kUnlimited); }

  constexpr Matrix unit(bool wanted = true) const {
    Matrix result = *this;
    result.unit_diagonal = wanted;
    return result;
  }

  // It reads no memory.
  constexpr Matrix identity() const { return band(0, 0).unit(); }

  constexpr Matrix mirrored(Mirror how) const {
    Matrix result = *this;
    result.mirror = how;
    return result;
  }

  constexpr Matrix batch(int64_t members, int64_t stride = 0) const {
    Matrix result = *this;
    result.count = members, result.batch_stride = stride;
    return result;
  }

  // Not for packed storage. A block keeps the structure only if it starts on the diagonal.
  constexpr Matrix block(int64_t i, int64_t j, int64_t height, int64_t width) const {
    Matrix result = i == j ? *this : band(kUnlimited, kUnlimited).unit(false).mirrored(Mirror::kNone);
    result.offset += i * row_stride + j * column_stride;
    result.rows = height, result.columns = width;
    return result;
  }
};

// Row numbers from 1, as LAPACK's ipiv has them, `stride` apart in a batch.
struct Pivots {
  void* data;
  int64_t stride = 0;
  bool wide = false;  // Of 64 bits.

  constexpr int64_t get(int64_t member, int64_t row) const {
    const int64_t index = member * stride + row;
    return (wide ? static_cast<int64_t*>(data)[index] : static_cast<int*>(data)[index]) - 1;
  }

  constexpr void set(int64_t member, int64_t row, int64_t other) const {
    if (wide) {
      static_cast<int64_t*>(data)[member * stride + row] = other + 1;
    } else {
      static_cast<int*>(data)[member * stride + row] = static_cast<int>(other + 1);
    }
  }
};

}  // namespace transom::dense
