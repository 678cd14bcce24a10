// Each kernel works on member first_member + blockIdx.y of its batch.
#pragma once
#include "libraries/dense/kernels.h"

namespace transom::cusolver {

using namespace dense;

// One block factors the lower triangle of a diagonal block, which starts at row `first` of the whole.
template <class T>
struct CholeskyPanel {
  Matrix<T> a;
  int64_t first;
  int* info;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// The lower triangle of a symmetric matrix, with LAPACK's record of its pivots. An upper triangle is that
// too, once its rows and columns are numbered backwards.
template <class T>
struct Indefinite {
  Matrix<T> a;
  Pivots pivots;  // May be null.
  bool is_reversed;

  constexpr int64_t renumbered(int64_t row) const { return is_reversed ? a.rows - 1 - row : row; }
};

// As LAPACK's sytf2, by Bunch and Kaufman's pivoting, in one block.
template <class T>
struct FactorIndefinite : Indefinite<T> {
  int* info;
  TRANSOM_DEVICE void run() const;
};

// A block has one column of b.
template <class T>
struct SolveIndefinite : Indefinite<T> {
  Matrix<T> b;
  TRANSOM_DEVICE void run() const;
};

struct JacobiLimits {
  double tolerance = 0;  // The type's precision, if that is coarser.
  int max_sweeps = 100;
};

struct JacobiReport {
  double residual;
  int sweeps;
};

// One block rotates pairs of columns of `a`, and of `vectors`, which may have no rows. For eigenvalues it
// rotates the rows too, until `a` is diagonal. For singular values it stops when the columns are orthogonal.
template <class T>
struct Jacobi {
  bool eigenvalues;
  Matrix<T> a, vectors;
  Matrix<T> spare;  // A column for each of a's, with two rows.
  Matrix<Real<T>> values;
  JacobiLimits limits;
  int* info;
  JacobiReport* report;  // Null for a batch.
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// One block finds the eigenvalues of a general matrix, and its right eigenvectors unless `basis` has no rows.
template <class T>
struct Schur {
  Matrix<T> a, vectors;
  Matrix<Real<T>> values;                       // A column of real parts, and one of imaginary parts.
  Matrix<Complex<Real<T>>> work, basis, spare;  // Packed. Without vectors, `spare` is one column.
  int* info;
  TRANSOM_DEVICE void run() const;
};

// Negates the diagonal of `signs`, an identity, wherever that of r is negative.
template <class T>
struct DiagonalSigns {
  Matrix<T> r, signs;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cusolver
