// The kernels that cuBLAS, cuBLASLt and cuSOLVER share. Each works on member first_member + blockIdx.y of its
// batch.
#pragma once
#include "libraries/dense/matrix.h"

namespace transom::dense {

// c = alpha a + beta b. A term whose factor is zero is not read.
template <class T>
struct Combine {
  Factor<T> alpha, beta;
  Matrix<T> a, b, c;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// c = alpha a b + beta c, for matrices of any structure. `lanes` threads, 1 or 32, share an element.
template <class T>
struct Multiply {
  Factor<T> alpha, beta;
  Matrix<T> a, b, c;
  int lanes;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// The same for a and b without structure, tuned. A block computes a square of kTile by kTile.
template <class In, class Out, int kTile>
struct Gemm {
  Factor<Sum<Out>> alpha, beta;
  Matrix<In> a, b;
  Matrix<Out> c;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// An element of either factor of a product in FP8, whose formats may differ.
template <bool kAIsE5m2, bool kBIsE5m2>
struct Fp8 {
  static constexpr bool kA = kAIsE5m2, kB = kBIsE5m2;
  uint8_t bits;
};
using E4m3ByE4m3 = Fp8<false, false>;
using E4m3ByE5m2 = Fp8<false, true>;
using E5m2ByE4m3 = Fp8<true, false>;

// The same on the matrix units, for aligned operands of a real type. A block computes kRows by kColumns.
template <class In, class Out, int kRows, int kColumns>
struct MatrixGemm {
  Factor<Sum<Out>> alpha, beta;
  Matrix<In> a, b;
  Matrix<Out> c;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// b = inverse(a) b for a triangular a, with a block for each column.
template <class T>
struct Substitute {
  Matrix<T> a, b;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// One block eliminates in the columns from `first` to `end`, and exchanges whole rows.
template <class T>
struct LuPanel {
  Matrix<T> a;
  int64_t first, end;
  Pivots pivots;
  int* info;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// Applies LU's exchanges to the rows, or undoes them, with a thread for each column.
template <class T>
struct ExchangeRows {
  Matrix<T> a;
  Pivots pivots;
  bool undo;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// info = the position, from 1, of the diagonal's first zero; or 0.
template <class T>
struct FindZeroPivot {
  Matrix<T> a;
  int* info;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// As LAPACK's larfg: one block turns column j, from the diagonal down, into a reflector 1 - tau v adjoint(v).
template <class T>
struct MakeReflector {
  Matrix<T> a, tau;
  int64_t j;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// c = Q c or adjoint(Q) c, where Q is the product of the reflectors. A block has one column.
template <class T>
struct Reflect {
  Matrix<T> reflectors, tau, c;
  bool adjoint;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// The element with the greatest size, and of those the first.
template <class R>
struct Greatest {
  R size;
  int64_t index;

  constexpr Greatest operator+(Greatest other) const {
    return other.size > size || (other.size == size && other.index < index) ? other : *this;
  }
};

}  // namespace transom::dense
