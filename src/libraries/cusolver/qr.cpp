// QR, and forming and applying its Q.
#include "libraries/cusolver/handle.h"

namespace transom::cusolver {
namespace {

template <class T>
void geqrf(Handle& handle, int64_t m, int64_t n, T* a, int64_t lda, T* tau, T* /*workspace*/, int /*size*/,
           int* info) {
  const Matrix<T> factors = matrix<T>(a, m, n, lda);
  handle.clear(info);
  if (!handle.call_rocm(rocm::kGeqrf<T>, m, n, a, lda, tau))
    factor_qr(handle.stream, factors, column(tau, smaller(m, n)));
}

void geqrf_64(Handle& handle, cusolverDnParams_t /*options*/, int64_t m, int64_t n, cudaDataType type,
              void* a, int64_t lda, cudaDataType tau_type, void* tau, cudaDataType compute,
              void* /*workspace*/, size_t /*bytes*/, void* /*host_workspace*/, size_t /*host_bytes*/,
              int* info) {
  with_one_type({type, tau_type, compute}, [&]<class T>(T) {
    geqrf<T>(handle, m, n, static_cast<T*>(a), lda, static_cast<T*>(tau), nullptr, 0, info);
  });
}

template <class T>
void orgqr(Handle& handle, int m, int n, int k, T* a, int lda, const T* tau, T* /*workspace*/, int /*size*/,
           int* info) {
  require(0 <= k && k <= n && n <= m, "the sizes must satisfy 0 <= k <= n <= m");
  const Matrix<T> q = matrix<T>(a, m, n, lda);
  handle.clear(info);
  if (handle.call_rocm(rocm::kOrgqr<T>, m, n, k, a, lda, tau)) return;
  const Temporary<T> reflectors(handle.stream, m, k);
  assign(handle.stream, reflectors, q);
  assign(handle.stream, q, q.identity());
  reflect(handle.stream, reflectors, column(tau, k), false, q);
}

template <class T>
void ormqr(Handle& handle, cublasSideMode_t side, cublasOperation_t operation, int m, int n, int k,
           const T* a, int lda, const T* tau, T* c, int ldc, T* /*workspace*/, int /*size*/, int* info) {
  const Matrix<T> reflectors = matrix<T>(a, is_left(side) ? m : n, k, lda), x = matrix<T>(c, m, n, ldc);
  require(k <= reflectors.rows, "there are more reflectors than Q has rows");
  require(!kIsComplex<T> || operation != CUBLAS_OP_T, "a complex Q cannot be transposed without conjugation");
  if (transposes(operation)) operation = kIsComplex<T> ? CUBLAS_OP_C : CUBLAS_OP_T;
  handle.clear(info);
  if (handle.call_rocm(rocm::kOrmqr<T>, rocm::from_cuda(side), rocm::from_cuda(operation), m, n, k, a, lda,
                       tau, c, ldc))
    return;
  // c Q is the adjoint of adjoint(Q) adjoint(c).
  reflect(handle.stream, reflectors, column(tau, k), transposes(operation) == is_left(side),
          is_left(side) ? x : x.adjoint());
}

}  // namespace
}  // namespace transom::cusolver

using namespace transom::cusolver;

TRANSOM_MATHS_EXPORT(cusolverDnSgeqrf, geqrf<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSgeqrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDgeqrf, geqrf<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDgeqrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCgeqrf, geqrf<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCgeqrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZgeqrf, geqrf<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZgeqrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSorgqr, orgqr<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSorgqr_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDorgqr, orgqr<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDorgqr_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCungqr, orgqr<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCungqr_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZungqr, orgqr<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZungqr_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSormqr, ormqr<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSormqr_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDormqr, ormqr<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDormqr_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCunmqr, ormqr<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCunmqr_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZunmqr, ormqr<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZunmqr_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnXgeqrf, geqrf_64);
TRANSOM_WORKSPACE_QUERY(cusolverDnXgeqrf_bufferSize);
