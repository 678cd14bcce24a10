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

}  // namespace
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_BLAS_ALL(symm_v2, symm, symm, kSymmetric);
TRANSOM_BLAS_COMPLEX(hemm_v2, hemm, symm, kHermitian);
TRANSOM_BLAS_ALL(trmm_v2, trmm, trmm);
TRANSOM_BLAS_ALL(trsm_v2, trsm, trsm);
TRANSOM_BLAS_ALL(trsmBatched, trsm_batched, trsm_batched);
TRANSOM_BLAS_ALL(syrk_v2, syrk, syrk, kSymmetric);
TRANSOM_BLAS_COMPLEX(herk_v2, herk, syrk, kHermitian);
TRANSOM_BLAS_ALL(syr2k_v2, syr2k, syr2k, kSymmetric, true);
TRANSOM_BLAS_COMPLEX(her2k_v2, her2k, syr2k, kHermitian, true);
TRANSOM_BLAS_ALL(syrkx, syrkx, syr2k, kSymmetric, false);
TRANSOM_BLAS_COMPLEX(herkx, herkx, syr2k, kHermitian, false);
