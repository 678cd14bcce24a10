// What cuBLAS adds to BLAS: sums, diagonal products, packing, and batches of small LU and QR problems.
#include "libraries/cublas/handle.h"

namespace transom::cublas {
namespace {

template <class T>
void geam(Handle& handle, cublasOperation_t operation_a, cublasOperation_t operation_b, int64_t m, int64_t n,
          const T* alpha, const T* a, int64_t lda, const T* beta, const T* b, int64_t ldb, T* c,
          int64_t ldc) {
  combine(handle.stream, handle.factor<T>(alpha), operand<T>(operation_a, a, m, n, lda),
          handle.factor<T>(beta), operand<T>(operation_b, b, m, n, ldb), matrix<T>(c, m, n, ldc));
}

template <class T>
void dgmm(Handle& handle, cublasSideMode_t side, int64_t m, int64_t n, const T* a, int64_t lda, const T* x,
          int64_t incx, T* c, int64_t ldc) {
  const Matrix<T> full = matrix<T>(a, m, n, lda);
  Matrix<T> diagonal = vector<T>(x, is_left(side) ? m : n, incx).band(0, 0);
  diagonal.columns = diagonal.rows;
  multiply(handle.stream, {1}, is_left(side) ? diagonal : full, is_left(side) ? full : diagonal, {0},
           matrix<T>(c, m, n, ldc));
}

template <class T>
void tpttr(Handle& handle, cublasFillMode_t fill, int n, const T* from, T* to, int leading) {
  assign(handle.stream, triangle(fill, matrix<T>(to, n, n, leading)), packed(fill, from, n));
}

template <class T>
void trttp(Handle& handle, cublasFillMode_t fill, int n, const T* from, int leading, T* to) {
  assign(handle.stream, packed(fill, to, n), matrix<T>(from, n, n, leading));
}

template <class T>
Matrix<T> squares(const T* const* pointers, int n, int leading, int count) {
  return matrix<T>(pointers, n, n, leading).batch(batch_count(count));
}

template <class T>
void getrf_batched(Handle& handle, int n, T* const* a, int lda, int* pivots, int* info, int count) {
  factor_lu(handle.stream, squares<T>(a, n, lda, count), {pivots, n}, info);
}

template <class T>
void getrs_batched(Handle& handle, cublasOperation_t operation, int n, int columns, const T* const* a,
                   int lda, const int* pivots, T* const* b, int ldb, int* info_on_host, int count) {
  out(info_on_host)
      .set(n < 0                ? -2
           : columns < 0        ? -3
           : lda < larger(n, 1) ? -5
           : ldb < larger(n, 1) ? -8
                                : 0);
  solve_lu(handle.stream, apply(operation, squares(a, n, lda, count)), transposes(operation),
           {const_cast<int*>(pivots), n}, matrix<T>(b, n, columns, ldb).batch(count));
}

template <class T>
void invert_lu(Handle& handle, const Matrix<T>& factors, Pivots pivots, const Matrix<T>& inverse) {
  assign(handle.stream, inverse, inverse.identity());
  solve_lu(handle.stream, factors, false, pivots, inverse);
}

template <class T>
void getri_batched(Handle& handle, int n, const T* const* a, int lda, const int* pivots, T* const* c, int ldc,
                   int* info, int count) {
  const Matrix<T> factors = squares(a, n, lda, count);
  invert_lu(handle, factors, {const_cast<int*>(pivots), n}, squares<T>(c, n, ldc, count));
  if (info != nullptr) launch_batch(handle.stream, {{1}, {1}}, count, FindZeroPivot<T>{factors, info});
}

template <class T>
void matinv_batched(Handle& handle, int n, const T* const* a, int lda, T* const* c, int ldc, int* info,
                    int count) {
  const Matrix<T> from = squares(a, n, lda, count), to = squares<T>(c, n, ldc, count);
  const Temporary<T> factors(handle.stream, n, n, count);
  const Temporary<int> pivots(handle.stream, n, count);
  assign(handle.stream, factors, from);
  factor_lu(handle.stream, factors, {pivots.data, n}, info);
  invert_lu(handle, factors, {pivots.data, n}, to);
}

template <class T>
void geqrf_batched(Handle& handle, int m, int n, T* const* a, int lda, T* const* tau, int* info_on_host,
                   int count) {
  out(info_on_host).set(m < 0 ? -1 : n < 0 ? -2 : lda < larger(m, 1) ? -4 : count < 0 ? -7 : 0);
  const int steps = smaller(m, n);
  factor_qr(handle.stream, matrix<T>(a, m, n, lda).batch(batch_count(count)),
            matrix<T>(tau, steps, 1, larger(steps, 1)));
}

template <class T>
void gels_batched(Handle& handle, cublasOperation_t operation, int m, int n, int columns, T* const* a,
                  int lda, T* const* c, int ldc, int* info_on_host, int* info, int count) {
  out(info_on_host)
      .set(m < 0                ? -2
           : n < 0              ? -3
           : columns < 0        ? -4
           : lda < larger(m, 1) ? -6
           : ldc < larger(m, 1) ? -8
                                : 0);
  const Matrix<T> factors = matrix<T>(a, m, n, lda).batch(batch_count(count));
  const Matrix<T> x = matrix<T>(c, m, columns, ldc).batch(count), r = factors.block(0, 0, n, n).upper();
  require_supported(!transposes(operation) && m >= n,
                    "as in cuBLAS, A cannot be transposed, or wider than it is tall");
  const Temporary<T> tau(handle.stream, n, 1, count);
  factor_qr(handle.stream, factors, tau);
  reflect(handle.stream, factors, tau, true, x);
  solve_triangle(handle.stream, r, x.block(0, 0, n, columns));
  if (info != nullptr) launch_batch(handle.stream, {{1}, {1}}, count, FindZeroPivot<T>{r, info});
}

}  // namespace
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_BLAS_ALL(geam, geam, geam);
TRANSOM_BLAS_ALL(dgmm, dgmm, dgmm);
TRANSOM_EXPORT_FOUR(cublas, tpttr, tpttr);
TRANSOM_EXPORT_FOUR(cublas, trttp, trttp);
TRANSOM_EXPORT_FOUR(cublas, getrfBatched, getrf_batched);
TRANSOM_EXPORT_FOUR(cublas, getrsBatched, getrs_batched);
TRANSOM_EXPORT_FOUR(cublas, getriBatched, getri_batched);
TRANSOM_EXPORT_FOUR(cublas, matinvBatched, matinv_batched);
TRANSOM_EXPORT_FOUR(cublas, geqrfBatched, geqrf_batched);
TRANSOM_EXPORT_FOUR(cublas, gelsBatched, gels_batched);
