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

TRANSOM_TWIN(cublasSgeam, rocblas_sgeam, geam<float>);
TRANSOM_TWIN(cublasSgeam_64, rocblas_sgeam_64, geam<float>);
TRANSOM_TWIN(cublasDgeam, rocblas_dgeam, geam<double>);
TRANSOM_TWIN(cublasDgeam_64, rocblas_dgeam_64, geam<double>);
TRANSOM_TWIN(cublasCgeam, rocblas_cgeam, geam<ComplexFloat>);
TRANSOM_TWIN(cublasCgeam_64, rocblas_cgeam_64, geam<ComplexFloat>);
TRANSOM_TWIN(cublasZgeam, rocblas_zgeam, geam<ComplexDouble>);
TRANSOM_TWIN(cublasZgeam_64, rocblas_zgeam_64, geam<ComplexDouble>);
TRANSOM_TWIN(cublasSdgmm, rocblas_sdgmm, dgmm<float>);
TRANSOM_TWIN(cublasSdgmm_64, rocblas_sdgmm_64, dgmm<float>);
TRANSOM_TWIN(cublasDdgmm, rocblas_ddgmm, dgmm<double>);
TRANSOM_TWIN(cublasDdgmm_64, rocblas_ddgmm_64, dgmm<double>);
TRANSOM_TWIN(cublasCdgmm, rocblas_cdgmm, dgmm<ComplexFloat>);
TRANSOM_TWIN(cublasCdgmm_64, rocblas_cdgmm_64, dgmm<ComplexFloat>);
TRANSOM_TWIN(cublasZdgmm, rocblas_zdgmm, dgmm<ComplexDouble>);
TRANSOM_TWIN(cublasZdgmm_64, rocblas_zdgmm_64, dgmm<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cublasStpttr, tpttr<float>);
TRANSOM_MATHS_EXPORT(cublasDtpttr, tpttr<double>);
TRANSOM_MATHS_EXPORT(cublasCtpttr, tpttr<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasZtpttr, tpttr<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cublasStrttp, trttp<float>);
TRANSOM_MATHS_EXPORT(cublasDtrttp, trttp<double>);
TRANSOM_MATHS_EXPORT(cublasCtrttp, trttp<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasZtrttp, trttp<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cublasSgetrfBatched, getrf_batched<float>);
TRANSOM_MATHS_EXPORT(cublasDgetrfBatched, getrf_batched<double>);
TRANSOM_MATHS_EXPORT(cublasCgetrfBatched, getrf_batched<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasZgetrfBatched, getrf_batched<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cublasSgetrsBatched, getrs_batched<float>);
TRANSOM_MATHS_EXPORT(cublasDgetrsBatched, getrs_batched<double>);
TRANSOM_MATHS_EXPORT(cublasCgetrsBatched, getrs_batched<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasZgetrsBatched, getrs_batched<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cublasSgetriBatched, getri_batched<float>);
TRANSOM_MATHS_EXPORT(cublasDgetriBatched, getri_batched<double>);
TRANSOM_MATHS_EXPORT(cublasCgetriBatched, getri_batched<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasZgetriBatched, getri_batched<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cublasSmatinvBatched, matinv_batched<float>);
TRANSOM_MATHS_EXPORT(cublasDmatinvBatched, matinv_batched<double>);
TRANSOM_MATHS_EXPORT(cublasCmatinvBatched, matinv_batched<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasZmatinvBatched, matinv_batched<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cublasSgeqrfBatched, geqrf_batched<float>);
TRANSOM_MATHS_EXPORT(cublasDgeqrfBatched, geqrf_batched<double>);
TRANSOM_MATHS_EXPORT(cublasCgeqrfBatched, geqrf_batched<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasZgeqrfBatched, geqrf_batched<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cublasSgelsBatched, gels_batched<float>);
TRANSOM_MATHS_EXPORT(cublasDgelsBatched, gels_batched<double>);
TRANSOM_MATHS_EXPORT(cublasCgelsBatched, gels_batched<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasZgelsBatched, gels_batched<ComplexDouble>);
