// A matrix and vectors. Each function only describes its storage to one of four operations.
#include "libraries/cublas/handle.h"

namespace transom::cublas {
namespace {

template <class T, class Pointer>
Matrix<T> spaced(Pointer data, int64_t n, int64_t increment) {
  require(increment != 0, "an increment is zero");
  return vector<T>(data, n, increment);
}

// Each column is stored shifted, so that the diagonals lie in rows.
template <class T>
Matrix<T> banded(const T* data, int64_t rows, int64_t columns, int64_t below, int64_t above,
                 int64_t leading) {
  require(rows >= 0 && below >= 0 && above >= 0, "a dimension is negative");
  Matrix<T> result = matrix<T>(data, below + above + 1, columns, leading).band(below, above);
  result.rows = rows, result.column_stride = leading - 1, result.offset = above;
  return result;
}

template <class T>
Matrix<T> banded(cublasFillMode_t fill, const T* data, int64_t n, int64_t k, int64_t leading) {
  return is_lower(fill) ? banded(data, n, n, k, 0, leading) : banded(data, n, n, 0, k, leading);
}

template <class T, class In, class Out>
void times_vector(Handle& handle, const T* alpha, const Matrix<T>& a, In x, int64_t incx, const T* beta,
                  Out y, int64_t incy, int64_t x_stride = 0, int64_t y_stride = 0) {
  const Matrix<T> from = spaced<T>(x, a.columns, incx).batch(a.count, x_stride);
  const Matrix<T> to = spaced<T>(y, a.rows, incy).batch(a.count, y_stride);
  if (!a.empty()) multiply(handle.stream, handle.factor<T>(alpha), a, from, handle.factor<T>(beta), to);
}

template <class T>
void gemv_strided(Handle& handle, cublasOperation_t operation, int64_t m, int64_t n, const T* alpha,
                  const T* a, int64_t lda, int64_t a_stride, const T* x, int64_t incx, int64_t x_stride,
                  const T* beta, T* y, int64_t incy, int64_t y_stride, int64_t count) {
  times_vector(handle, alpha, apply(operation, matrix<T>(a, m, n, lda)).batch(batch_count(count), a_stride),
               x, incx, beta, y, incy, x_stride, y_stride);
}

template <class T>
void gemv_batched(Handle& handle, cublasOperation_t operation, int64_t m, int64_t n, const T* alpha,
                  const T* const* a, int64_t lda, const T* const* x, int64_t incx, const T* beta, T* const* y,
                  int64_t incy, int64_t count) {
  times_vector(handle, alpha, apply(operation, matrix<T>(a, m, n, lda)).batch(batch_count(count)), x, incx,
               beta, y, incy);
}

template <class T>
void gemv(Handle& handle, cublasOperation_t operation, int64_t m, int64_t n, const T* alpha, const T* a,
          int64_t lda, const T* x, int64_t incx, const T* beta, T* y, int64_t incy) {
  times_vector(handle, alpha, apply(operation, matrix<T>(a, m, n, lda)), x, incx, beta, y, incy);
}

template <class T>
void gbmv(Handle& handle, cublasOperation_t operation, int64_t m, int64_t n, int64_t kl, int64_t ku,
          const T* alpha, const T* a, int64_t lda, const T* x, int64_t incx, const T* beta, T* y,
          int64_t incy) {
  times_vector(handle, alpha, apply(operation, banded(a, m, n, kl, ku, lda)), x, incx, beta, y, incy);
}

template <class T, Mirror kMirror>
void symv(Handle& handle, cublasFillMode_t fill, int64_t n, const T* alpha, const T* a, int64_t lda,
          const T* x, int64_t incx, const T* beta, T* y, int64_t incy) {
  times_vector(handle, alpha, triangle(fill, matrix<T>(a, n, n, lda)).mirrored(kMirror), x, incx, beta, y,
               incy);
}

// For real numbers, Hermitian is symmetric.
template <class T>
void hbmv(Handle& handle, cublasFillMode_t fill, int64_t n, int64_t k, const T* alpha, const T* a,
          int64_t lda, const T* x, int64_t incx, const T* beta, T* y, int64_t incy) {
  times_vector(handle, alpha, banded(fill, a, n, k, lda).mirrored(kHermitian), x, incx, beta, y, incy);
}

template <class T>
void hpmv(Handle& handle, cublasFillMode_t fill, int64_t n, const T* alpha, const T* a, const T* x,
          int64_t incx, const T* beta, T* y, int64_t incy) {
  times_vector(handle, alpha, packed(fill, a, n).mirrored(kHermitian), x, incx, beta, y, incy);
}

// x = a x, or its inverse's.
template <bool kSolve, class T>
void in_place(Handle& handle, const Matrix<T>& a, T* x, int64_t incx) {
  const Matrix<T> values = spaced<T>(x, a.rows, incx);
  if (kSolve) return solve_triangle(handle.stream, a, values);
  const Temporary<T> old(handle.stream, a.rows, 1);
  assign(handle.stream, old, values);
  multiply(handle.stream, {1}, a, old, {0}, values);
}

template <class T, bool kSolve>
void trmv(Handle& handle, cublasFillMode_t fill, cublasOperation_t operation, cublasDiagType_t diagonal,
          int64_t n, const T* a, int64_t lda, T* x, int64_t incx) {
  in_place<kSolve>(handle, triangular(operation, diagonal, triangle(fill, matrix<T>(a, n, n, lda))), x, incx);
}

template <class T, bool kSolve>
void tbmv(Handle& handle, cublasFillMode_t fill, cublasOperation_t operation, cublasDiagType_t diagonal,
          int64_t n, int64_t k, const T* a, int64_t lda, T* x, int64_t incx) {
  in_place<kSolve>(handle, triangular(operation, diagonal, banded(fill, a, n, k, lda)), x, incx);
}

template <class T, bool kSolve>
void tpmv(Handle& handle, cublasFillMode_t fill, cublasOperation_t operation, cublasDiagType_t diagonal,
          int64_t n, const T* a, T* x, int64_t incx) {
  in_place<kSolve>(handle, triangular(operation, diagonal, packed(fill, a, n)), x, incx);
}

// a += alpha x transpose(y).
template <class T>
void add_rank_one(Handle& handle, Factor<T> alpha, const T* x, int64_t incx, const T* y, int64_t incy,
                  bool conjugate, const Matrix<T>& a) {
  multiply(handle.stream, alpha, spaced<T>(x, a.rows, incx),
           spaced<T>(y, a.columns, incy).transposed().conjugate(conjugate), {1}, a);
}

template <class T>
void add_rank_two(Handle& handle, const T* alpha, const T* x, int64_t incx, const T* y, int64_t incy,
                  const Matrix<T>& a) {
  Factor<T> factor = handle.factor<T>(alpha);
  add_rank_one(handle, factor, x, incx, y, incy, a.mirror == kHermitian, a);
  factor.conjugated = a.mirror == kHermitian;
  add_rank_one(handle, factor, y, incy, x, incx, a.mirror == kHermitian, a);
}

template <class T, bool kConjugate = false>
void ger(Handle& handle, int64_t m, int64_t n, const T* alpha, const T* x, int64_t incx, const T* y,
         int64_t incy, T* a, int64_t lda) {
  add_rank_one(handle, handle.factor<T>(alpha), x, incx, y, incy, kConjugate, matrix<T>(a, m, n, lda));
}

template <class T, Mirror kMirror>
void syr(Handle& handle, cublasFillMode_t fill, int64_t n, const RealIfHermitian<T, kMirror>* alpha,
         const T* x, int64_t incx, T* a, int64_t lda) {
  add_rank_one(handle, handle.factor<T>(alpha), x, incx, x, incx, kMirror == kHermitian,
               triangle(fill, matrix<T>(a, n, n, lda)).mirrored(kMirror));
}

template <class T>
void hpr(Handle& handle, cublasFillMode_t fill, int64_t n, const Real<T>* alpha, const T* x, int64_t incx,
         T* a) {
  add_rank_one(handle, handle.factor<T>(alpha), x, incx, x, incx, true,
               packed(fill, a, n).mirrored(kHermitian));
}

template <class T, Mirror kMirror>
void syr2(Handle& handle, cublasFillMode_t fill, int64_t n, const T* alpha, const T* x, int64_t incx,
          const T* y, int64_t incy, T* a, int64_t lda) {
  add_rank_two(handle, alpha, x, incx, y, incy, triangle(fill, matrix<T>(a, n, n, lda)).mirrored(kMirror));
}

template <class T>
void hpr2(Handle& handle, cublasFillMode_t fill, int64_t n, const T* alpha, const T* x, int64_t incx,
          const T* y, int64_t incy, T* a) {
  add_rank_two(handle, alpha, x, incx, y, incy, packed(fill, a, n).mirrored(kHermitian));
}

}  // namespace
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_BLAS_ALL(gemv_v2, gemv, gemv);
TRANSOM_BLAS_ALL(gemvBatched, gemv_batched, gemv_batched);
TRANSOM_BLAS_ALL(gemvStridedBatched, gemv_strided_batched, gemv_strided);
TRANSOM_BLAS_ALL(gbmv_v2, gbmv, gbmv);
TRANSOM_BLAS_ALL(symv_v2, symv, symv, kSymmetric);
TRANSOM_BLAS_COMPLEX(hemv_v2, hemv, symv, kHermitian);
TRANSOM_BLAS_REAL(sbmv_v2, sbmv, hbmv);
TRANSOM_BLAS_COMPLEX(hbmv_v2, hbmv, hbmv);
TRANSOM_BLAS_REAL(spmv_v2, spmv, hpmv);
TRANSOM_BLAS_COMPLEX(hpmv_v2, hpmv, hpmv);
TRANSOM_BLAS_ALL(trmv_v2, trmv, trmv, false);
TRANSOM_BLAS_ALL(tbmv_v2, tbmv, tbmv, false);
TRANSOM_BLAS_ALL(tpmv_v2, tpmv, tpmv, false);
TRANSOM_BLAS_ALL(trsv_v2, trsv, trmv, true);
TRANSOM_BLAS_ALL(tbsv_v2, tbsv, tbmv, true);
TRANSOM_BLAS_ALL(tpsv_v2, tpsv, tpmv, true);
TRANSOM_BLAS_REAL(ger_v2, ger, ger);
TRANSOM_BLAS_COMPLEX(geru_v2, geru, ger);
TRANSOM_BLAS_COMPLEX(gerc_v2, gerc, ger, true);
TRANSOM_BLAS_ALL(syr_v2, syr, syr, kSymmetric);
TRANSOM_BLAS_COMPLEX(her_v2, her, syr, kHermitian);
TRANSOM_BLAS_REAL(spr_v2, spr, hpr);
TRANSOM_BLAS_COMPLEX(hpr_v2, hpr, hpr);
TRANSOM_BLAS_ALL(syr2_v2, syr2, syr2, kSymmetric);
TRANSOM_BLAS_COMPLEX(her2_v2, her2, syr2, kHermitian);
TRANSOM_BLAS_REAL(spr2_v2, spr2, hpr2);
TRANSOM_BLAS_COMPLEX(hpr2_v2, hpr2, hpr2);
