// Products of matrices with structure, on top of gemm().
#include "libraries/cublas/handle.h"

namespace transom::cublas {
namespace {

// c = alpha a b + beta c, or b a on the right. Writing a out in full costs little beside the product.
template <class T>
void structured_product(Handle& handle, cublasSideMode_t side, Factor<T> alpha, const Matrix<T>& a,
                        const Matrix<T>& b, Factor<T> beta, const Matrix<T>& c) {
  if (c.empty()) return;
  const Temporary<T> full(handle.stream, a.rows, a.columns);
  const bool unused = alpha.on_device == nullptr && alpha.value == T{};
  if (!unused) assign(handle.stream, full, a);
  gemm<T>(handle.stream, alpha, is_left(side) ? full : b, is_left(side) ? b : full, beta, c);
}

template <class T, class Pointer>
Matrix<T> on_side(cublasSideMode_t side, cublasFillMode_t fill, Pointer a, int64_t m, int64_t n,
                  int64_t lda) {
  const int64_t order = is_left(side) ? m : n;
  return triangle(fill, matrix<T>(a, order, order, lda));
}

template <class T, Mirror kMirror>
void symm(Handle& handle, cublasSideMode_t side, cublasFillMode_t fill, int64_t m, int64_t n, const T* alpha,
          const T* a, int64_t lda, const T* b, int64_t ldb, const T* beta, T* c, int64_t ldc) {
  structured_product(handle, side, handle.factor<T>(alpha),
                     on_side<T>(side, fill, a, m, n, lda).mirrored(kMirror), matrix<T>(b, m, n, ldb),
                     handle.factor<T>(beta), matrix<T>(c, m, n, ldc));
}

template <class T>
void trmm(Handle& handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t operation,
          cublasDiagType_t diagonal, int64_t m, int64_t n, const T* alpha, const T* a, int64_t lda,
          const T* b, int64_t ldb, T* c, int64_t ldc) {
  const Matrix<T> left = triangular(operation, diagonal, on_side<T>(side, fill, a, m, n, lda));
  const Matrix<T> from = matrix<T>(b, m, n, ldb), to = matrix<T>(c, m, n, ldc);
  const Temporary<T> old(handle.stream, b == c ? m : 0, n);
  assign(handle.stream, old, from);
  structured_product(handle, side, handle.factor<T>(alpha), left, b == c ? old : from, {0}, to);
}

template <class T, class In = const T* const*, class Out = T* const*>
void trsm_batched(Handle& handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t operation,
                  cublasDiagType_t diagonal, int64_t m, int64_t n, const T* alpha, In a, int64_t lda, Out b,
                  int64_t ldb, int64_t count) {
  const Matrix<T> left = triangular(operation, diagonal, on_side<T>(side, fill, a, m, n, lda)).batch(count);
  const Matrix<T> x = matrix<T>(b, m, n, ldb).batch(batch_count(count));
  const Factor<T> factor = handle.factor<T>(alpha);
  if (factor.value != T{1}) assign(handle.stream, x, x, factor);
  if (factor.on_device == nullptr && factor.value == T{}) return;
  solve_triangle(handle.stream, is_left(side) ? left : left.transposed(), is_left(side) ? x : x.transposed());
}

template <class T>
void trsm(Handle& handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t operation,
          cublasDiagType_t diagonal, int64_t m, int64_t n, const T* alpha, const T* a, int64_t lda, T* b,
          int64_t ldb) {
  trsm_batched(handle, side, fill, operation, diagonal, m, n, alpha, a, lda, b, ldb, 1);
}

// One triangle of c = alpha op(a) transpose(op(b)) + beta c.
template <class T>
void rank_k(Handle& handle, Mirror mirror, cublasFillMode_t fill, cublasOperation_t operation, int64_t n,
            int64_t k, Factor<T> alpha, const T* a, int64_t lda, const T* b, int64_t ldb, Factor<T> beta,
            T* c, int64_t ldc) {
  // cuBLAS takes either transposition for the one that suits the matrix.
  if (transposes(operation)) operation = mirror == kHermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
  gemm(handle.stream, alpha, operand<T>(operation, a, n, k, lda),
       operand<T>(operation, b, n, k, ldb).transposed().conjugate(mirror == kHermitian), beta,
       triangle(fill, matrix<T>(c, n, n, ldc)).mirrored(mirror));
}

template <class T, Mirror kMirror>
void syrk(Handle& handle, cublasFillMode_t fill, cublasOperation_t operation, int64_t n, int64_t k,
          const RealIfHermitian<T, kMirror>* alpha, const T* a, int64_t lda,
          const RealIfHermitian<T, kMirror>* beta, T* c, int64_t ldc) {
  rank_k(handle, kMirror, fill, operation, n, k, handle.factor<T>(alpha), a, lda, a, lda,
         handle.factor<T>(beta), c, ldc);
}

template <class T, Mirror kMirror, bool kBothOrders>
void syr2k(Handle& handle, cublasFillMode_t fill, cublasOperation_t operation, int64_t n, int64_t k,
           const T* alpha, const T* a, int64_t lda, const T* b, int64_t ldb,
           const RealIfHermitian<T, kMirror>* beta, T* c, int64_t ldc) {
  Factor<T> factor = handle.factor<T>(alpha);
  rank_k(handle, kMirror, fill, operation, n, k, factor, a, lda, b, ldb, handle.factor<T>(beta), c, ldc);
  factor.conjugated = kMirror == kHermitian;
  if (kBothOrders) rank_k(handle, kMirror, fill, operation, n, k, factor, b, ldb, a, lda, {1}, c, ldc);
}

// For many columns, rocBLAS 6.4 does not conjugate the diagonal.
struct UnconjugatedDiagonal {
  static bool affects(cublasSideMode_t side, cublasFillMode_t /*fill*/, cublasOperation_t operation,
                      auto... /*rest*/) {
    return side == CUBLAS_SIDE_LEFT && operation == CUBLAS_OP_C;
  }
};

}  // namespace

template <>
struct TwinFault<&trsm<ComplexFloat>> : UnconjugatedDiagonal {};
template <>
struct TwinFault<&trsm<ComplexDouble>> : UnconjugatedDiagonal {};
template <>
struct TwinFault<&trsm_batched<ComplexFloat>> : UnconjugatedDiagonal {};
template <>
struct TwinFault<&trsm_batched<ComplexDouble>> : UnconjugatedDiagonal {};
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_TWIN(cublasSsymm_v2, rocblas_ssymm, symm<float, kSymmetric>);
TRANSOM_TWIN(cublasSsymm_v2_64, rocblas_ssymm_64, symm<float, kSymmetric>);
TRANSOM_TWIN(cublasDsymm_v2, rocblas_dsymm, symm<double, kSymmetric>);
TRANSOM_TWIN(cublasDsymm_v2_64, rocblas_dsymm_64, symm<double, kSymmetric>);
TRANSOM_TWIN(cublasCsymm_v2, rocblas_csymm, symm<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasCsymm_v2_64, rocblas_csymm_64, symm<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasZsymm_v2, rocblas_zsymm, symm<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasZsymm_v2_64, rocblas_zsymm_64, symm<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasChemm_v2, rocblas_chemm, symm<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasChemm_v2_64, rocblas_chemm_64, symm<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasZhemm_v2, rocblas_zhemm, symm<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasZhemm_v2_64, rocblas_zhemm_64, symm<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasStrmm_v2, rocblas_strmm, trmm<float>);
TRANSOM_TWIN(cublasStrmm_v2_64, rocblas_strmm_64, trmm<float>);
TRANSOM_TWIN(cublasDtrmm_v2, rocblas_dtrmm, trmm<double>);
TRANSOM_TWIN(cublasDtrmm_v2_64, rocblas_dtrmm_64, trmm<double>);
TRANSOM_TWIN(cublasCtrmm_v2, rocblas_ctrmm, trmm<ComplexFloat>);
TRANSOM_TWIN(cublasCtrmm_v2_64, rocblas_ctrmm_64, trmm<ComplexFloat>);
TRANSOM_TWIN(cublasZtrmm_v2, rocblas_ztrmm, trmm<ComplexDouble>);
TRANSOM_TWIN(cublasZtrmm_v2_64, rocblas_ztrmm_64, trmm<ComplexDouble>);
TRANSOM_TWIN(cublasStrsm_v2, rocblas_strsm, trsm<float>);
TRANSOM_TWIN(cublasStrsm_v2_64, rocblas_strsm_64, trsm<float>);
TRANSOM_TWIN(cublasDtrsm_v2, rocblas_dtrsm, trsm<double>);
TRANSOM_TWIN(cublasDtrsm_v2_64, rocblas_dtrsm_64, trsm<double>);
TRANSOM_TWIN(cublasCtrsm_v2, rocblas_ctrsm, trsm<ComplexFloat>);
TRANSOM_TWIN(cublasCtrsm_v2_64, rocblas_ctrsm_64, trsm<ComplexFloat>);
TRANSOM_TWIN(cublasZtrsm_v2, rocblas_ztrsm, trsm<ComplexDouble>);
TRANSOM_TWIN(cublasZtrsm_v2_64, rocblas_ztrsm_64, trsm<ComplexDouble>);
TRANSOM_TWIN(cublasStrsmBatched, rocblas_strsm_batched, trsm_batched<float>);
TRANSOM_TWIN(cublasStrsmBatched_64, rocblas_strsm_batched_64, trsm_batched<float>);
TRANSOM_TWIN(cublasDtrsmBatched, rocblas_dtrsm_batched, trsm_batched<double>);
TRANSOM_TWIN(cublasDtrsmBatched_64, rocblas_dtrsm_batched_64, trsm_batched<double>);
TRANSOM_TWIN(cublasCtrsmBatched, rocblas_ctrsm_batched, trsm_batched<ComplexFloat>);
TRANSOM_TWIN(cublasCtrsmBatched_64, rocblas_ctrsm_batched_64, trsm_batched<ComplexFloat>);
TRANSOM_TWIN(cublasZtrsmBatched, rocblas_ztrsm_batched, trsm_batched<ComplexDouble>);
TRANSOM_TWIN(cublasZtrsmBatched_64, rocblas_ztrsm_batched_64, trsm_batched<ComplexDouble>);
TRANSOM_TWIN(cublasSsyrk_v2, rocblas_ssyrk, syrk<float, kSymmetric>);
TRANSOM_TWIN(cublasSsyrk_v2_64, rocblas_ssyrk_64, syrk<float, kSymmetric>);
TRANSOM_TWIN(cublasDsyrk_v2, rocblas_dsyrk, syrk<double, kSymmetric>);
TRANSOM_TWIN(cublasDsyrk_v2_64, rocblas_dsyrk_64, syrk<double, kSymmetric>);
TRANSOM_TWIN(cublasCsyrk_v2, rocblas_csyrk, syrk<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasCsyrk_v2_64, rocblas_csyrk_64, syrk<ComplexFloat, kSymmetric>);
TRANSOM_TWIN(cublasZsyrk_v2, rocblas_zsyrk, syrk<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasZsyrk_v2_64, rocblas_zsyrk_64, syrk<ComplexDouble, kSymmetric>);
TRANSOM_TWIN(cublasCherk_v2, rocblas_cherk, syrk<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasCherk_v2_64, rocblas_cherk_64, syrk<ComplexFloat, kHermitian>);
TRANSOM_TWIN(cublasZherk_v2, rocblas_zherk, syrk<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasZherk_v2_64, rocblas_zherk_64, syrk<ComplexDouble, kHermitian>);
TRANSOM_TWIN(cublasSsyr2k_v2, rocblas_ssyr2k, syr2k<float, kSymmetric, true>);
TRANSOM_TWIN(cublasSsyr2k_v2_64, rocblas_ssyr2k_64, syr2k<float, kSymmetric, true>);
TRANSOM_TWIN(cublasDsyr2k_v2, rocblas_dsyr2k, syr2k<double, kSymmetric, true>);
TRANSOM_TWIN(cublasDsyr2k_v2_64, rocblas_dsyr2k_64, syr2k<double, kSymmetric, true>);
TRANSOM_TWIN(cublasCsyr2k_v2, rocblas_csyr2k, syr2k<ComplexFloat, kSymmetric, true>);
TRANSOM_TWIN(cublasCsyr2k_v2_64, rocblas_csyr2k_64, syr2k<ComplexFloat, kSymmetric, true>);
TRANSOM_TWIN(cublasZsyr2k_v2, rocblas_zsyr2k, syr2k<ComplexDouble, kSymmetric, true>);
TRANSOM_TWIN(cublasZsyr2k_v2_64, rocblas_zsyr2k_64, syr2k<ComplexDouble, kSymmetric, true>);
TRANSOM_TWIN(cublasCher2k_v2, rocblas_cher2k, syr2k<ComplexFloat, kHermitian, true>);
TRANSOM_TWIN(cublasCher2k_v2_64, rocblas_cher2k_64, syr2k<ComplexFloat, kHermitian, true>);
TRANSOM_TWIN(cublasZher2k_v2, rocblas_zher2k, syr2k<ComplexDouble, kHermitian, true>);
TRANSOM_TWIN(cublasZher2k_v2_64, rocblas_zher2k_64, syr2k<ComplexDouble, kHermitian, true>);
TRANSOM_TWIN(cublasSsyrkx, rocblas_ssyrkx, syr2k<float, kSymmetric, false>);
TRANSOM_TWIN(cublasSsyrkx_64, rocblas_ssyrkx_64, syr2k<float, kSymmetric, false>);
TRANSOM_TWIN(cublasDsyrkx, rocblas_dsyrkx, syr2k<double, kSymmetric, false>);
TRANSOM_TWIN(cublasDsyrkx_64, rocblas_dsyrkx_64, syr2k<double, kSymmetric, false>);
TRANSOM_TWIN(cublasCsyrkx, rocblas_csyrkx, syr2k<ComplexFloat, kSymmetric, false>);
TRANSOM_TWIN(cublasCsyrkx_64, rocblas_csyrkx_64, syr2k<ComplexFloat, kSymmetric, false>);
TRANSOM_TWIN(cublasZsyrkx, rocblas_zsyrkx, syr2k<ComplexDouble, kSymmetric, false>);
TRANSOM_TWIN(cublasZsyrkx_64, rocblas_zsyrkx_64, syr2k<ComplexDouble, kSymmetric, false>);
TRANSOM_TWIN(cublasCherkx, rocblas_cherkx, syr2k<ComplexFloat, kHermitian, false>);
TRANSOM_TWIN(cublasCherkx_64, rocblas_cherkx_64, syr2k<ComplexFloat, kHermitian, false>);
TRANSOM_TWIN(cublasZherkx, rocblas_zherkx, syr2k<ComplexDouble, kHermitian, false>);
TRANSOM_TWIN(cublasZherkx_64, rocblas_zherkx_64, syr2k<ComplexDouble, kHermitian, false>);
