// LU, Cholesky and LDL, and solving with their factors.
#include "libraries/cusolver/handle.h"

namespace transom::cusolver {
namespace {

template <class T>
void getrf(Handle& handle, int m, int n, T* a, int lda, T* /*workspace*/, int* pivots, int* info) {
  const Matrix<T> factors = matrix<T>(a, m, n, lda);
  const bool done = pivots != nullptr ? handle.call_rocm(rocm::kGetrf<T>, m, n, a, lda, pivots, info)
                                      : handle.call_rocm(rocm::kGetrfNoPivots<T>, m, n, a, lda, info);
  if (!done) factor_lu(handle.stream, factors, {pivots}, info);
}

template <class T>
void getrs(Handle& handle, cublasOperation_t operation, int n, int columns, const T* a, int lda,
           const int* pivots, T* b, int ldb, int* info) {
  const Matrix<T> factors = operand<T>(operation, a, n, n, lda), x = matrix<T>(b, n, columns, ldb);
  handle.clear(info);
  // The trsm of rocBLAS 6.4 may not conjugate the diagonal.
  if (pivots == nullptr || (kIsComplex<T> && operation == CUBLAS_OP_C) ||
      !handle.call_rocm(rocm::kGetrs<T>, rocm::from_cuda(operation), n, columns, a, lda, pivots, b, ldb))
    solve_lu(handle.stream, factors, transposes(operation), {const_cast<int*>(pivots)}, x);
}

void getrf_64(Handle& handle, cusolverDnParams_t /*options*/, int64_t m, int64_t n, cudaDataType type,
              void* a, int64_t lda, int64_t* pivots, cudaDataType compute, void* /*workspace*/,
              size_t /*bytes*/, void* /*host_workspace*/, size_t /*host_bytes*/, int* info) {
  with_one_type({type, compute}, [&]<class T>(T) {
    factor_lu(handle.stream, matrix<T>(static_cast<T*>(a), m, n, lda), {.data = pivots, .wide = true}, info);
  });
}

void getrs_64(Handle& handle, cusolverDnParams_t /*options*/, cublasOperation_t operation, int64_t n,
              int64_t columns, cudaDataType type, const void* a, int64_t lda, const int64_t* pivots,
              cudaDataType b_type, void* b, int64_t ldb, int* info) {
  with_one_type({type, b_type}, [&]<class T>(T) {
    solve_lu(handle.stream, operand<T>(operation, static_cast<const T*>(a), n, n, lda), transposes(operation),
             {.data = const_cast<int64_t*>(pivots), .wide = true},
             matrix<T>(static_cast<T*>(b), n, columns, ldb));
  });
  handle.clear(info);
}

// The factor of the transpose is the transpose of the factor, so an upper triangle is read as a lower one.
template <class T>
void factor_cholesky(CUstream stream, cublasFillMode_t fill, const Matrix<T>& stored, int* info) {
  require(info != nullptr, "the pointer to info is null");
  const Matrix<T> a = is_lower(fill) ? stored : stored.transposed();
  for (int64_t first = 0; first == 0 || first < a.rows; first += kPanel) {
    const int64_t width = smaller(kPanel, a.rows - first), end = first + width, rest = a.rows - end;
    const Matrix<T> corner = a.block(first, first, width, width), below = a.block(end, first, rest, width);
    launch_batch(stream, blocks(1, width), a.count, CholeskyPanel<T>{corner, first, info});
    solve_triangle(stream, corner.lower().conjugate(), below.transposed());
    gemm(stream, {-1}, below, below.adjoint(), {1}, a.block(end, end, rest, rest).lower());
  }
}

template <class T>
void solve_cholesky(CUstream stream, cublasFillMode_t fill, const Matrix<T>& factor, const Matrix<T>& b) {
  const Matrix<T> lower = (is_lower(fill) ? factor : factor.adjoint()).lower();
  solve_triangle(stream, lower, b);
  solve_triangle(stream, lower.adjoint(), b);
}

template <class T>
void potrf(Handle& handle, cublasFillMode_t fill, int64_t n, T* a, int64_t lda, T* /*workspace*/,
           int /*size*/, int* info) {
  const Matrix<T> stored = matrix<T>(a, n, n, lda);
  if (!handle.call_rocm(rocm::kPotrf<T>, rocm::from_cuda(fill), n, a, lda, info))
    factor_cholesky(handle.stream, fill, stored, info);
}

template <class T>
void potrs(Handle& handle, cublasFillMode_t fill, int64_t n, int64_t columns, const T* a, int64_t lda, T* b,
           int64_t ldb, int* info) {
  const Matrix<T> factor = matrix<T>(a, n, n, lda), x = matrix<T>(b, n, columns, ldb);
  handle.clear(info);
  if (!handle.call_rocm(rocm::kPotrs<T>, rocm::from_cuda(fill), n, columns, a, lda, b, ldb))
    solve_cholesky(handle.stream, fill, factor, x);
}

template <class T>
void potrf_batched(Handle& handle, cublasFillMode_t fill, int n, T** a, int lda, int* info, int count) {
  factor_cholesky(handle.stream, fill, matrix<T>(a, n, n, lda).batch(batch_count(count)), info);
}

template <class T>
void potrs_batched(Handle& handle, cublasFillMode_t fill, int n, int columns, T** a, int lda, T** b, int ldb,
                   int* info, int count) {
  solve_cholesky(handle.stream, fill, matrix<T>(a, n, n, lda),
                 matrix<T>(b, n, columns, ldb).batch(batch_count(count)));
  handle.clear(info);
}

void potrf_64(Handle& handle, cusolverDnParams_t /*options*/, cublasFillMode_t fill, int64_t n,
              cudaDataType type, void* a, int64_t lda, cudaDataType compute, void* /*workspace*/,
              size_t /*bytes*/, void* /*host_workspace*/, size_t /*host_bytes*/, int* info) {
  with_one_type({type, compute},
                [&]<class T>(T) { potrf<T>(handle, fill, n, static_cast<T*>(a), lda, nullptr, 0, info); });
}

void potrs_64(Handle& handle, cusolverDnParams_t /*options*/, cublasFillMode_t fill, int64_t n,
              int64_t columns, cudaDataType type, const void* a, int64_t lda, cudaDataType b_type, void* b,
              int64_t ldb, int* info) {
  with_one_type({type, b_type}, [&]<class T>(T) {
    potrs(handle, fill, n, columns, static_cast<const T*>(a), lda, static_cast<T*>(b), ldb, info);
  });
}

template <class T>
Indefinite<T> indefinite(cublasFillMode_t fill, const T* data, int64_t n, int64_t lda, Pivots pivots) {
  Matrix<T> a = matrix<T>(data, n, n, lda);
  if (!is_lower(fill)) a.offset = (n - 1) * (lda + 1), a.row_stride = -1, a.column_stride = -lda;
  return {a, pivots, !is_lower(fill)};
}

template <class T>
void sytrf(Handle& handle, cublasFillMode_t fill, int n, T* a, int lda, int* pivots, T* /*workspace*/,
           int /*size*/, int* info) {
  launch(handle.stream, blocks(1, n),
         FactorIndefinite<T>{indefinite(fill, a, n, lda, {pivots}), &deref(info)});
}

void sytrs_64(Handle& handle, cublasFillMode_t fill, int64_t n, int64_t columns, cudaDataType type,
              const void* a, int64_t lda, const int64_t* pivots, cudaDataType b_type, void* b, int64_t ldb,
              void* /*workspace*/, size_t /*bytes*/, void* /*host_workspace*/, size_t /*host_bytes*/,
              int* info) {
  with_one_type({type, b_type}, [&]<class T>(T) {
    const Pivots wide{.data = const_cast<int64_t*>(pivots), .wide = true};
    const SolveIndefinite<T> kernel{indefinite(fill, static_cast<const T*>(a), n, lda, wide),
                                    matrix<T>(static_cast<T*>(b), n, columns, ldb)};
    launch(handle.stream, blocks(columns, n), kernel);
  });
  handle.clear(info);
}

}  // namespace
}  // namespace transom::cusolver

using namespace transom::cusolver;

TRANSOM_MATHS_EXPORT(cusolverDnSgetrf, getrf<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSgetrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDgetrf, getrf<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDgetrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCgetrf, getrf<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCgetrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZgetrf, getrf<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZgetrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSpotrf, potrf<float>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSpotrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnDpotrf, potrf<double>);
TRANSOM_WORKSPACE_QUERY(cusolverDnDpotrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnCpotrf, potrf<ComplexFloat>);
TRANSOM_WORKSPACE_QUERY(cusolverDnCpotrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnZpotrf, potrf<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnZpotrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnSgetrs, getrs<float>);
TRANSOM_MATHS_EXPORT(cusolverDnDgetrs, getrs<double>);
TRANSOM_MATHS_EXPORT(cusolverDnCgetrs, getrs<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverDnZgetrs, getrs<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cusolverDnSpotrs, potrs<float>);
TRANSOM_MATHS_EXPORT(cusolverDnDpotrs, potrs<double>);
TRANSOM_MATHS_EXPORT(cusolverDnCpotrs, potrs<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverDnZpotrs, potrs<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cusolverDnSpotrfBatched, potrf_batched<float>);
TRANSOM_MATHS_EXPORT(cusolverDnDpotrfBatched, potrf_batched<double>);
TRANSOM_MATHS_EXPORT(cusolverDnCpotrfBatched, potrf_batched<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverDnZpotrfBatched, potrf_batched<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cusolverDnSpotrsBatched, potrs_batched<float>);
TRANSOM_MATHS_EXPORT(cusolverDnDpotrsBatched, potrs_batched<double>);
TRANSOM_MATHS_EXPORT(cusolverDnCpotrsBatched, potrs_batched<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverDnZpotrsBatched, potrs_batched<ComplexDouble>);
TRANSOM_MATHS_EXPORT(cusolverDnXgetrf, getrf_64);
TRANSOM_WORKSPACE_QUERY(cusolverDnXgetrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnXpotrf, potrf_64);
TRANSOM_WORKSPACE_QUERY(cusolverDnXpotrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnXgetrs, getrs_64);
TRANSOM_MATHS_EXPORT(cusolverDnXpotrs, potrs_64);
TRANSOM_MATHS_EXPORT(cusolverDnSsytrf, sytrf<float>);
TRANSOM_MATHS_EXPORT(cusolverDnDsytrf, sytrf<double>);
TRANSOM_MATHS_EXPORT(cusolverDnCsytrf, sytrf<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cusolverDnZsytrf, sytrf<ComplexDouble>);
TRANSOM_WORKSPACE_QUERY(cusolverDnSsytrf_bufferSize);
TRANSOM_WORKSPACE_QUERY(cusolverDnDsytrf_bufferSize);
TRANSOM_WORKSPACE_QUERY(cusolverDnCsytrf_bufferSize);
TRANSOM_WORKSPACE_QUERY(cusolverDnZsytrf_bufferSize);
TRANSOM_MATHS_EXPORT(cusolverDnXsytrs, sytrs_64);
TRANSOM_WORKSPACE_QUERY(cusolverDnXsytrs_bufferSize);
