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

TRANSOM_TWIN(cublasSgemv_v2, rocblas_sgemv, gemv<float>);
TRANSOM_TWIN(cublasSgemv_v2_64, rocblas_sgemv_64, gemv<float>);
TRANSOM_TWIN(cublasDgemv_v2, rocblas_dgemv, gemv<double>);
TRANSOM_TWIN(cublasDgemv_v2_64, rocblas_dgemv_64, gemv<double>);
TRANSOM_TWIN(cublasCgemv_v2, rocblas_cgemv, gemv<ComplexFloat>);
TRANSOM_TWIN(cublasCgemv_v2_64, rocblas_cgemv_64, gemv<ComplexFloat>);
TRANSOM_TWIN(cublasZgemv_v2, rocblas_zgemv, gemv<ComplexDouble>);
TRANSOM_TWIN(cublasZgemv_v2_64, rocblas_zgemv_64, gemv<ComplexDouble>);
TRANSOM_TWIN(cublasSgemvBatched, rocblas_sgemv_batched, gemv_batched<float>);
TRANSOM_TWIN(cublasSgemvBatched_64, rocblas_sgemv_batched_64, gemv_batched<float>);
TRANSOM_TWIN(cublasDgemvBatched, rocblas_dgemv_batched, gemv_batched<double>);
TRANSOM_TWIN(cublasDgemvBatched_64, rocblas_dgemv_batched_64, gemv_batched<double>);
TRANSOM_TWIN(cublasCgemvBatched, rocblas_cgemv_batched, gemv_batched<ComplexFloat>);
TRANSOM_TWIN(cublasCgemvBatched_64, rocblas_cgemv_batched_64, gemv_batched<ComplexFloat>);
TRANSOM_TWIN(cublasZgemvBatched, rocblas_zgemv_batched, gemv_batched<ComplexDouble>);
TRANSOM_TWIN(cublasZgemvBatched_64, rocblas_zgemv_batched_64, gemv_batched<ComplexDouble>);
TRANSOM_TWIN(cublasSgemvStridedBatched, rocblas_sgemv_strided_batched, gemv_strided<float>);
TRANSOM_TWIN(cublasSgemvStridedBatched_64, rocblas_sgemv_strided_batched_64, gemv_strided<float>);
TRANSOM_TWIN(cublasDgemvStridedBatched, rocblas_dgemv_strided_batched, gemv_strided<double>);
TRANSOM_TWIN(cublasDgemvStridedBatched_64, rocblas_dgemv_strided_batched_64, gemv_strided<double>);
TRANSOM_TWIN(cublasCgemvStridedBatched, rocblas_cgemv_strided_batched, gemv_strided<ComplexFloat>);
TRANSOM_TWIN(cublasCgemvStridedBatched_64, rocblas_cgemv_strided_batched_64, gemv_strided<ComplexFloat>);
TRANSOM_TWIN(cublasZgemvStridedBatched, rocblas_zgemv_strided_batched, gemv_strided<ComplexDouble>);
TRANSOM_TWIN(cublasZgemvStridedBatched_64, rocblas_zgemv_strided_batched_64, gemv_strided<ComplexDouble>);
TRANSOM_TWIN(cublasSgbmv_v2, rocblas_sgbmv, gbmv<float>);
TRANSOM_TWIN(cublasSgbmv_v2_64, rocblas_sgbmv_64, gbmv<float>);
TRANSOM_TWIN(cublasDgbmv_v2, rocblas_dgbmv, gbmv<double>);
TRANSOM_TWIN(cublasDgbmv_v2_64, rocblas_dgbmv_64, gbmv<double>);
TRANSOM_TWIN(cublasCgbmv_v2, rocblas_cgbmv, gbmv<ComplexFloat>);
TRANSOM_TWIN(cublasCgbmv_v2_64, rocblas_cgbmv_64, gbmv<ComplexFloat>);
TRANSOM_TWIN(cublasZgbmv_v2, rocblas_zgbmv, gbmv<ComplexDouble>);
TRANSOM_TWIN(cublasZgbmv_v2_64, rocblas_zgbmv_64, gbmv<ComplexDouble>);
TRANSOM_TWIN(cublasSsymv_v2, rocblas_ssymv, symv<float, kSymmetric>);
TRANSOM_TWIN(cublasSsymv_v2_64, rocblas_ssymv_64, symv<float, kSymmetric>);
TRANSOM_TWIN(cublasDsymv_v2, rocblas_dsymv, symv<double, kSymmetric>);
TRANSOM_TWIN(cublasDsymv_v2_64, rocblas_dsymv_64, symv<double, kSymmetric>);
TRANSOM_TWIN(cublasCsymv_v2, rocblas_csymv, symv<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasCsymv_v2_64, rocblas_csymv_64, symv<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasZsymv_v2, rocblas_zsymv, symv<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasZsymv_v2_64, rocblas_zsymv_64, symv<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasChemv_v2, rocblas_chemv, symv<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasChemv_v2_64, rocblas_chemv_64, symv<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasZhemv_v2, rocblas_zhemv, symv<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasZhemv_v2_64, rocblas_zhemv_64, symv<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasSsbmv_v2, rocblas_ssbmv, hbmv<float>);
TRANSOM_TWIN(cublasSsbmv_v2_64, rocblas_ssbmv_64, hbmv<float>);
TRANSOM_TWIN(cublasDsbmv_v2, rocblas_dsbmv, hbmv<double>);
TRANSOM_TWIN(cublasDsbmv_v2_64, rocblas_dsbmv_64, hbmv<double>);
TRANSOM_TWIN(cublasChbmv_v2, rocblas_chbmv, hbmv<ComplexFloat>);
TRANSOM_TWIN(cublasChbmv_v2_64, rocblas_chbmv_64, hbmv<ComplexFloat>);
TRANSOM_TWIN(cublasZhbmv_v2, rocblas_zhbmv, hbmv<ComplexDouble>);
TRANSOM_TWIN(cublasZhbmv_v2_64, rocblas_zhbmv_64, hbmv<ComplexDouble>);
TRANSOM_TWIN(cublasSspmv_v2, rocblas_sspmv, hpmv<float>);
TRANSOM_TWIN(cublasSspmv_v2_64, rocblas_sspmv_64, hpmv<float>);
TRANSOM_TWIN(cublasDspmv_v2, rocblas_dspmv, hpmv<double>);
TRANSOM_TWIN(cublasDspmv_v2_64, rocblas_dspmv_64, hpmv<double>);
TRANSOM_TWIN(cublasChpmv_v2, rocblas_chpmv, hpmv<ComplexFloat>);
TRANSOM_TWIN(cublasChpmv_v2_64, rocblas_chpmv_64, hpmv<ComplexFloat>);
TRANSOM_TWIN(cublasZhpmv_v2, rocblas_zhpmv, hpmv<ComplexDouble>);
TRANSOM_TWIN(cublasZhpmv_v2_64, rocblas_zhpmv_64, hpmv<ComplexDouble>);
TRANSOM_TWIN(cublasStrmv_v2, rocblas_strmv, trmv<float, false>);
TRANSOM_TWIN(cublasStrmv_v2_64, rocblas_strmv_64, trmv<float, false>);
TRANSOM_TWIN(cublasDtrmv_v2, rocblas_dtrmv, trmv<double, false>);
TRANSOM_TWIN(cublasDtrmv_v2_64, rocblas_dtrmv_64, trmv<double, false>);
TRANSOM_TWIN(cublasCtrmv_v2, rocblas_ctrmv, trmv<ComplexFloat, false>);
TRANSOM_TWIN(cublasCtrmv_v2_64, rocblas_ctrmv_64, trmv<ComplexFloat, false>);
TRANSOM_TWIN(cublasZtrmv_v2, rocblas_ztrmv, trmv<ComplexDouble, false>);
TRANSOM_TWIN(cublasZtrmv_v2_64, rocblas_ztrmv_64, trmv<ComplexDouble, false>);
TRANSOM_TWIN(cublasStbmv_v2, rocblas_stbmv, tbmv<float, false>);
TRANSOM_TWIN(cublasStbmv_v2_64, rocblas_stbmv_64, tbmv<float, false>);
TRANSOM_TWIN(cublasDtbmv_v2, rocblas_dtbmv, tbmv<double, false>);
TRANSOM_TWIN(cublasDtbmv_v2_64, rocblas_dtbmv_64, tbmv<double, false>);
TRANSOM_TWIN(cublasCtbmv_v2, rocblas_ctbmv, tbmv<ComplexFloat, false>);
TRANSOM_TWIN(cublasCtbmv_v2_64, rocblas_ctbmv_64, tbmv<ComplexFloat, false>);
TRANSOM_TWIN(cublasZtbmv_v2, rocblas_ztbmv, tbmv<ComplexDouble, false>);
TRANSOM_TWIN(cublasZtbmv_v2_64, rocblas_ztbmv_64, tbmv<ComplexDouble, false>);
TRANSOM_TWIN(cublasStpmv_v2, rocblas_stpmv, tpmv<float, false>);
TRANSOM_TWIN(cublasStpmv_v2_64, rocblas_stpmv_64, tpmv<float, false>);
TRANSOM_TWIN(cublasDtpmv_v2, rocblas_dtpmv, tpmv<double, false>);
TRANSOM_TWIN(cublasDtpmv_v2_64, rocblas_dtpmv_64, tpmv<double, false>);
TRANSOM_TWIN(cublasCtpmv_v2, rocblas_ctpmv, tpmv<ComplexFloat, false>);
TRANSOM_TWIN(cublasCtpmv_v2_64, rocblas_ctpmv_64, tpmv<ComplexFloat, false>);
TRANSOM_TWIN(cublasZtpmv_v2, rocblas_ztpmv, tpmv<ComplexDouble, false>);
TRANSOM_TWIN(cublasZtpmv_v2_64, rocblas_ztpmv_64, tpmv<ComplexDouble, false>);
TRANSOM_TWIN(cublasStrsv_v2, rocblas_strsv, trmv<float, true>);
TRANSOM_TWIN(cublasStrsv_v2_64, rocblas_strsv_64, trmv<float, true>);
TRANSOM_TWIN(cublasDtrsv_v2, rocblas_dtrsv, trmv<double, true>);
TRANSOM_TWIN(cublasDtrsv_v2_64, rocblas_dtrsv_64, trmv<double, true>);
TRANSOM_TWIN(cublasCtrsv_v2, rocblas_ctrsv, trmv<ComplexFloat, true>);
TRANSOM_TWIN(cublasCtrsv_v2_64, rocblas_ctrsv_64, trmv<ComplexFloat, true>);
TRANSOM_TWIN(cublasZtrsv_v2, rocblas_ztrsv, trmv<ComplexDouble, true>);
TRANSOM_TWIN(cublasZtrsv_v2_64, rocblas_ztrsv_64, trmv<ComplexDouble, true>);
TRANSOM_TWIN(cublasStbsv_v2, rocblas_stbsv, tbmv<float, true>);
TRANSOM_TWIN(cublasStbsv_v2_64, rocblas_stbsv_64, tbmv<float, true>);
TRANSOM_TWIN(cublasDtbsv_v2, rocblas_dtbsv, tbmv<double, true>);
TRANSOM_TWIN(cublasDtbsv_v2_64, rocblas_dtbsv_64, tbmv<double, true>);
TRANSOM_TWIN(cublasCtbsv_v2, rocblas_ctbsv, tbmv<ComplexFloat, true>);
TRANSOM_TWIN(cublasCtbsv_v2_64, rocblas_ctbsv_64, tbmv<ComplexFloat, true>);
TRANSOM_TWIN(cublasZtbsv_v2, rocblas_ztbsv, tbmv<ComplexDouble, true>);
TRANSOM_TWIN(cublasZtbsv_v2_64, rocblas_ztbsv_64, tbmv<ComplexDouble, true>);
TRANSOM_TWIN(cublasStpsv_v2, rocblas_stpsv, tpmv<float, true>);
TRANSOM_TWIN(cublasStpsv_v2_64, rocblas_stpsv_64, tpmv<float, true>);
TRANSOM_TWIN(cublasDtpsv_v2, rocblas_dtpsv, tpmv<double, true>);
TRANSOM_TWIN(cublasDtpsv_v2_64, rocblas_dtpsv_64, tpmv<double, true>);
TRANSOM_TWIN(cublasCtpsv_v2, rocblas_ctpsv, tpmv<ComplexFloat, true>);
TRANSOM_TWIN(cublasCtpsv_v2_64, rocblas_ctpsv_64, tpmv<ComplexFloat, true>);
TRANSOM_TWIN(cublasZtpsv_v2, rocblas_ztpsv, tpmv<ComplexDouble, true>);
TRANSOM_TWIN(cublasZtpsv_v2_64, rocblas_ztpsv_64, tpmv<ComplexDouble, true>);
TRANSOM_TWIN(cublasSger_v2, rocblas_sger, ger<float>);
TRANSOM_TWIN(cublasSger_v2_64, rocblas_sger_64, ger<float>);
TRANSOM_TWIN(cublasDger_v2, rocblas_dger, ger<double>);
TRANSOM_TWIN(cublasDger_v2_64, rocblas_dger_64, ger<double>);
TRANSOM_TWIN(cublasCgeru_v2, rocblas_cgeru, ger<ComplexFloat>);
TRANSOM_TWIN(cublasCgeru_v2_64, rocblas_cgeru_64, ger<ComplexFloat>);
TRANSOM_TWIN(cublasZgeru_v2, rocblas_zgeru, ger<ComplexDouble>);
TRANSOM_TWIN(cublasZgeru_v2_64, rocblas_zgeru_64, ger<ComplexDouble>);
TRANSOM_TWIN(cublasCgerc_v2, rocblas_cgerc, ger<ComplexFloat, true>);
TRANSOM_TWIN(cublasCgerc_v2_64, rocblas_cgerc_64, ger<ComplexFloat, true>);
TRANSOM_TWIN(cublasZgerc_v2, rocblas_zgerc, ger<ComplexDouble, true>);
TRANSOM_TWIN(cublasZgerc_v2_64, rocblas_zgerc_64, ger<ComplexDouble, true>);
TRANSOM_TWIN(cublasSsyr_v2, rocblas_ssyr, syr<float, kSymmetric>);
TRANSOM_TWIN(cublasSsyr_v2_64, rocblas_ssyr_64, syr<float, kSymmetric>);
TRANSOM_TWIN(cublasDsyr_v2, rocblas_dsyr, syr<double, kSymmetric>);
TRANSOM_TWIN(cublasDsyr_v2_64, rocblas_dsyr_64, syr<double, kSymmetric>);
TRANSOM_TWIN(cublasCsyr_v2, rocblas_csyr, syr<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasCsyr_v2_64, rocblas_csyr_64, syr<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasZsyr_v2, rocblas_zsyr, syr<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasZsyr_v2_64, rocblas_zsyr_64, syr<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasCher_v2, rocblas_cher, syr<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasCher_v2_64, rocblas_cher_64, syr<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasZher_v2, rocblas_zher, syr<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasZher_v2_64, rocblas_zher_64, syr<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasSspr_v2, rocblas_sspr, hpr<float>);
TRANSOM_TWIN(cublasSspr_v2_64, rocblas_sspr_64, hpr<float>);
TRANSOM_TWIN(cublasDspr_v2, rocblas_dspr, hpr<double>);
TRANSOM_TWIN(cublasDspr_v2_64, rocblas_dspr_64, hpr<double>);
TRANSOM_TWIN(cublasChpr_v2, rocblas_chpr, hpr<ComplexFloat>);
TRANSOM_TWIN(cublasChpr_v2_64, rocblas_chpr_64, hpr<ComplexFloat>);
TRANSOM_TWIN(cublasZhpr_v2, rocblas_zhpr, hpr<ComplexDouble>);
TRANSOM_TWIN(cublasZhpr_v2_64, rocblas_zhpr_64, hpr<ComplexDouble>);
TRANSOM_TWIN(cublasSsyr2_v2, rocblas_ssyr2, syr2<float, kSymmetric>);
TRANSOM_TWIN(cublasSsyr2_v2_64, rocblas_ssyr2_64, syr2<float, kSymmetric>);
TRANSOM_TWIN(cublasDsyr2_v2, rocblas_dsyr2, syr2<double, kSymmetric>);
TRANSOM_TWIN(cublasDsyr2_v2_64, rocblas_dsyr2_64, syr2<double, kSymmetric>);
TRANSOM_TWIN(cublasCsyr2_v2, rocblas_csyr2, syr2<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasCsyr2_v2_64, rocblas_csyr2_64, syr2<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasZsyr2_v2, rocblas_zsyr2, syr2<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasZsyr2_v2_64, rocblas_zsyr2_64, syr2<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasCher2_v2, rocblas_cher2, syr2<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasCher2_v2_64, rocblas_cher2_64, syr2<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasZher2_v2, rocblas_zher2, syr2<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasZher2_v2_64, rocblas_zher2_64, syr2<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasSspr2_v2, rocblas_sspr2, hpr2<float>);
TRANSOM_TWIN(cublasSspr2_v2_64, rocblas_sspr2_64, hpr2<float>);
TRANSOM_TWIN(cublasDspr2_v2, rocblas_dspr2, hpr2<double>);
TRANSOM_TWIN(cublasDspr2_v2_64, rocblas_dspr2_64, hpr2<double>);
TRANSOM_TWIN(cublasChpr2_v2, rocblas_chpr2, hpr2<ComplexFloat>);
TRANSOM_TWIN(cublasChpr2_v2_64, rocblas_chpr2_64, hpr2<ComplexFloat>);
TRANSOM_TWIN(cublasZhpr2_v2, rocblas_zhpr2, hpr2<ComplexDouble>);
TRANSOM_TWIN(cublasZhpr2_v2_64, rocblas_zhpr2_64, hpr2<ComplexDouble>);
