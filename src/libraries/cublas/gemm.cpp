// GEMM: plain, batched and strided, with the types in the name or in the arguments.
#include "libraries/cublas/gemm_types.h"
#include "libraries/cublas/handle.h"

namespace transom::cublas {
namespace {

// One matrix, a batch at equal steps, or an array of pointers.
struct GemmOperand {
  const void* data;
  int64_t leading, stride = 0;
  cudaDataType type{};
};

struct GemmCall {
  cublasOperation_t operation_a, operation_b;
  int64_t m, n, k;
  const void *alpha, *beta;
  GemmOperand a, b, c;
  int64_t count = 1;
  bool pointer_arrays = false;

  template <class T>
  Matrix<T> view(cublasOperation_t operation, const GemmOperand& of, int64_t rows, int64_t columns) const {
    return (pointer_arrays
                ? operand<T>(operation, static_cast<const T* const*>(of.data), rows, columns, of.leading)
                : operand<T>(operation, static_cast<const T*>(of.data), rows, columns, of.leading))
        .batch(batch_count(count), of.stride);
  }

  template <class In, class Out = In, class Scale = In>
  void run(Handle& handle) const {
    const auto of_product = handle.factor<Sum<Out>>(static_cast<const Scale*>(alpha));
    const auto of_c = handle.factor<Sum<Out>>(static_cast<const Scale*>(beta));
    const Matrix<In> left = view<In>(operation_a, a, m, k), right = view<In>(operation_b, b, k, n);
    const Matrix<Out> result = view<Out>(CUBLAS_OP_N, c, m, n);
    if constexpr (sizeof(In) >= sizeof(float)) {
      if (handle.scalars_on_device() && scale_afterwards(handle.stream, of_product, of_c, result)) return;
    }
    gemm(handle.stream, of_product, left, right, of_c, result);
  }

  // rocBLAS has a separate output, which is c again.
  bool in_rocblas(CUstream stream, rocm::Datatype in, rocm::Datatype out, rocm::Datatype compute) const {
    for (const int64_t size : {m, n, k, a.leading, b.leading, c.leading, count}) {
      if (size != static_cast<int32_t>(size)) return false;
    }
    const rocm::Operation op_a = rocm::from_cuda(operation_a), op_b = rocm::from_cuda(operation_b);
    void* result = const_cast<void*>(c.data);
    constexpr auto kAlgorithm = rocm::GemmAlgorithm::kStandard;
    constexpr auto kScalars = rocm::Scalars::kOnHost;
    constexpr int kAnySolution = 0, kNoFlags = 0;
    if (pointer_arrays) {
      return call_blas(stream, kScalars, rocm::kGemmBatchedEx, op_a, op_b, m, n, k, alpha, a.data, in,
                       a.leading, b.data, in, b.leading, beta, c.data, out, c.leading, result, out, c.leading,
                       count, compute, kAlgorithm, kAnySolution, kNoFlags);
    }
    return call_blas(stream, kScalars, rocm::kGemmStridedBatchedEx, op_a, op_b, m, n, k, alpha, a.data, in,
                     a.leading, a.stride, b.data, in, b.leading, b.stride, beta, c.data, out, c.leading,
                     c.stride, result, out, c.leading, c.stride, count, compute, kAlgorithm, kAnySolution,
                     kNoFlags);
  }

  // rocBLAS's GEMM would fetch alpha and beta to the host, so it only multiplies.
  template <class T>
  bool scale_afterwards(CUstream stream, Factor<T> of_product, Factor<T> of_c,
                        const Matrix<T>& result) const {
    if (pointer_arrays || result.empty() || rocm::find_function(rocm::kGemmStridedBatchedEx.name) == nullptr)
      return false;
    const Temporary<T> product(stream, m, n, count);
    const T one{1}, zero{};
    GemmCall plain = *this;
    plain.alpha = &one, plain.beta = &zero, plain.c = {product.data, m, m * n};
    constexpr rocm::Datatype kType = rocm::datatype_of<T>();
    if (!plain.in_rocblas(stream, kType, kType, kType)) return false;
    combine<T>(stream, of_product, product, of_c, result, result);
    return true;
  }
};

// Given halves for scalars, rocBLAS would sum in halves too.
bool half_gemm_in_rocblas(Handle& handle, GemmCall call) {
  if (handle.scalars_on_device() || call.alpha == nullptr || call.beta == nullptr) return false;
  const float alpha = *static_cast<const Half*>(call.alpha), beta = *static_cast<const Half*>(call.beta);
  call.alpha = &alpha;
  call.beta = &beta;
  return call.in_rocblas(handle.stream, rocm::datatype_of<Half>(), rocm::datatype_of<Half>(),
                         rocm::datatype_of<float>());
}

// The other types have been offered to their twins in rocBLAS already.
template <class T>
void run_plain(Handle& handle, const GemmCall& call) {
  if (!std::is_same_v<T, Half> || !half_gemm_in_rocblas(handle, call)) call.run<T>(handle);
}

template <class T>
void gemm_strided(Handle& handle, cublasOperation_t operation_a, cublasOperation_t operation_b, int64_t m,
                  int64_t n, int64_t k, const T* alpha, const T* a, int64_t lda, int64_t a_stride, const T* b,
                  int64_t ldb, int64_t b_stride, const T* beta, T* c, int64_t ldc, int64_t c_stride,
                  int64_t count) {
  const GemmOperand left{a, lda, a_stride}, right{b, ldb, b_stride}, to{c, ldc, c_stride};
  run_plain<T>(handle, {operation_a, operation_b, m, n, k, alpha, beta, left, right, to, count});
}

template <class T>
void gemm_batched(Handle& handle, cublasOperation_t operation_a, cublasOperation_t operation_b, int64_t m,
                  int64_t n, int64_t k, const T* alpha, const T* const* a, int64_t lda, const T* const* b,
                  int64_t ldb, const T* beta, T* const* c, int64_t ldc, int64_t count) {
  run_plain<T>(handle,
               {operation_a, operation_b, m, n, k, alpha, beta, {a, lda}, {b, ldb}, {c, ldc}, count, true});
}

template <class T>
void gemm_plain(Handle& handle, cublasOperation_t operation_a, cublasOperation_t operation_b, int64_t m,
                int64_t n, int64_t k, const T* alpha, const T* a, int64_t lda, const T* b, int64_t ldb,
                const T* beta, T* c, int64_t ldc) {
  gemm_strided(handle, operation_a, operation_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

void run_with_types(Handle& handle, const GemmCall& call, cublasComputeType_t compute) {
  with_gemm_types(call.a.type, call.b.type, call.c.type, compute,
                  [&]<class In, class Out, class Scale>(In, Out, Scale) {
                    if (std::is_same_v<Scale, Half>) return run_plain<Half>(handle, call);
                    if (handle.scalars_on_device() ||
                        !call.in_rocblas(handle.stream, rocm::datatype_of<In>(), rocm::datatype_of<Out>(),
                                         rocm::datatype_of<Scale>()))
                      call.run<In, Out, Scale>(handle);
                  });
}

void gemm_strided_ex(Handle& handle, cublasOperation_t operation_a, cublasOperation_t operation_b, int64_t m,
                     int64_t n, int64_t k, const void* alpha, const void* a, cudaDataType a_type, int64_t lda,
                     int64_t a_stride, const void* b, cudaDataType b_type, int64_t ldb, int64_t b_stride,
                     const void* beta, void* c, cudaDataType c_type, int64_t ldc, int64_t c_stride,
                     int64_t count, cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const GemmOperand left{a, lda, a_stride, a_type}, right{b, ldb, b_stride, b_type},
      to{c, ldc, c_stride, c_type};
  run_with_types(handle, {operation_a, operation_b, m, n, k, alpha, beta, left, right, to, count}, compute);
}

void gemm_batched_ex(Handle& handle, cublasOperation_t operation_a, cublasOperation_t operation_b, int64_t m,
                     int64_t n, int64_t k, const void* alpha, const void* const* a, cudaDataType a_type,
                     int64_t lda, const void* const* b, cudaDataType b_type, int64_t ldb, const void* beta,
                     void* const* c, cudaDataType c_type, int64_t ldc, int64_t count,
                     cublasComputeType_t compute, cublasGemmAlgo_t /*algorithm*/) {
  const GemmOperand left{a, lda, 0, a_type}, right{b, ldb, 0, b_type}, to{c, ldc, 0, c_type};
  run_with_types(handle, {operation_a, operation_b, m, n, k, alpha, beta, left, right, to, count, true},
                 compute);
}

void gemm_ex(Handle& handle, cublasOperation_t operation_a, cublasOperation_t operation_b, int64_t m,
             int64_t n, int64_t k, const void* alpha, const void* a, cudaDataType a_type, int64_t lda,
             const void* b, cudaDataType b_type, int64_t ldb, const void* beta, void* c, cudaDataType c_type,
             int64_t ldc, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  gemm_strided_ex(handle, operation_a, operation_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0,
                  beta, c, c_type, ldc, 0, 1, compute, algorithm);
}

void single_gemm_ex(Handle& handle, cublasOperation_t operation_a, cublasOperation_t operation_b, int64_t m,
                    int64_t n, int64_t k, const void* alpha, const void* a, cudaDataType a_type, int64_t lda,
                    const void* b, cudaDataType b_type, int64_t ldb, const void* beta, void* c,
                    cudaDataType c_type, int64_t ldc) {
  gemm_ex(handle, operation_a, operation_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type,
          ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

// The header overloads three of the Ex functions. The exported one is its 64-bit form with ints, but for the
// strides, which are long long.
template <class... Parameters>
auto narrowed(cublasStatus_t (*)(Parameters...)) -> std::type_identity<
    cublasStatus_t(std::conditional_t<std::is_same_v<Parameters, int64_t>, int, Parameters>...)>;

}  // namespace
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_TWIN(cublasSgemm_v2, rocblas_sgemm, gemm_plain<float>);
TRANSOM_TWIN(cublasSgemm_v2_64, rocblas_sgemm_64, gemm_plain<float>);
TRANSOM_TWIN(cublasDgemm_v2, rocblas_dgemm, gemm_plain<double>);
TRANSOM_TWIN(cublasDgemm_v2_64, rocblas_dgemm_64, gemm_plain<double>);
TRANSOM_TWIN(cublasCgemm_v2, rocblas_cgemm, gemm_plain<ComplexFloat>);
TRANSOM_TWIN(cublasCgemm_v2_64, rocblas_cgemm_64, gemm_plain<ComplexFloat>);
TRANSOM_TWIN(cublasZgemm_v2, rocblas_zgemm, gemm_plain<ComplexDouble>);
TRANSOM_TWIN(cublasZgemm_v2_64, rocblas_zgemm_64, gemm_plain<ComplexDouble>);
TRANSOM_TWIN(cublasSgemmBatched, rocblas_sgemm_batched, gemm_batched<float>);
TRANSOM_TWIN(cublasSgemmBatched_64, rocblas_sgemm_batched_64, gemm_batched<float>);
TRANSOM_TWIN(cublasDgemmBatched, rocblas_dgemm_batched, gemm_batched<double>);
TRANSOM_TWIN(cublasDgemmBatched_64, rocblas_dgemm_batched_64, gemm_batched<double>);
TRANSOM_TWIN(cublasCgemmBatched, rocblas_cgemm_batched, gemm_batched<ComplexFloat>);
TRANSOM_TWIN(cublasCgemmBatched_64, rocblas_cgemm_batched_64, gemm_batched<ComplexFloat>);
TRANSOM_TWIN(cublasZgemmBatched, rocblas_zgemm_batched, gemm_batched<ComplexDouble>);
TRANSOM_TWIN(cublasZgemmBatched_64, rocblas_zgemm_batched_64, gemm_batched<ComplexDouble>);
TRANSOM_TWIN(cublasSgemmStridedBatched, rocblas_sgemm_strided_batched, gemm_strided<float>);
TRANSOM_TWIN(cublasSgemmStridedBatched_64, rocblas_sgemm_strided_batched_64, gemm_strided<float>);
TRANSOM_TWIN(cublasDgemmStridedBatched, rocblas_dgemm_strided_batched, gemm_strided<double>);
TRANSOM_TWIN(cublasDgemmStridedBatched_64, rocblas_dgemm_strided_batched_64, gemm_strided<double>);
TRANSOM_TWIN(cublasCgemmStridedBatched, rocblas_cgemm_strided_batched, gemm_strided<ComplexFloat>);
TRANSOM_TWIN(cublasCgemmStridedBatched_64, rocblas_cgemm_strided_batched_64, gemm_strided<ComplexFloat>);
TRANSOM_TWIN(cublasZgemmStridedBatched, rocblas_zgemm_strided_batched, gemm_strided<ComplexDouble>);
TRANSOM_TWIN(cublasZgemmStridedBatched_64, rocblas_zgemm_strided_batched_64, gemm_strided<ComplexDouble>);
TRANSOM_TWIN(cublasCgemm3m, rocblas_cgemm, gemm_plain<ComplexFloat>);
TRANSOM_TWIN(cublasCgemm3m_64, rocblas_cgemm_64, gemm_plain<ComplexFloat>);
TRANSOM_TWIN(cublasZgemm3m, rocblas_zgemm, gemm_plain<ComplexDouble>);
TRANSOM_TWIN(cublasZgemm3m_64, rocblas_zgemm_64, gemm_plain<ComplexDouble>);
TRANSOM_TWIN(cublasCgemm3mBatched, rocblas_cgemm_batched, gemm_batched<ComplexFloat>);
TRANSOM_TWIN(cublasCgemm3mBatched_64, rocblas_cgemm_batched_64, gemm_batched<ComplexFloat>);
TRANSOM_TWIN(cublasCgemm3mStridedBatched, rocblas_cgemm_strided_batched, gemm_strided<ComplexFloat>);
TRANSOM_TWIN(cublasCgemm3mStridedBatched_64, rocblas_cgemm_strided_batched_64, gemm_strided<ComplexFloat>);
TRANSOM_MATHS_EXPORT(cublasHgemm, gemm_plain<Half>);
TRANSOM_MATHS_EXPORT(cublasHgemm_64, gemm_plain<Half>);
TRANSOM_MATHS_EXPORT(cublasHgemmBatched, gemm_batched<Half>);
TRANSOM_MATHS_EXPORT(cublasHgemmBatched_64, gemm_batched<Half>);
TRANSOM_MATHS_EXPORT(cublasHgemmStridedBatched, gemm_strided<Half>);
TRANSOM_MATHS_EXPORT(cublasHgemmStridedBatched_64, gemm_strided<Half>);
TRANSOM_MATHS_EXPORT(cublasSgemmEx, single_gemm_ex);
TRANSOM_MATHS_EXPORT(cublasSgemmEx_64, single_gemm_ex);
TRANSOM_MATHS_EXPORT(cublasCgemmEx, single_gemm_ex);
TRANSOM_MATHS_EXPORT(cublasCgemmEx_64, single_gemm_ex);
TRANSOM_MATHS_EXPORT(cublasCgemm3mEx, single_gemm_ex);
TRANSOM_MATHS_EXPORT(cublasCgemm3mEx_64, single_gemm_ex);

TRANSOM_MATHS_EXPORT_AS(cublasGemmEx, decltype(narrowed(::cublasGemmEx_64))::type, gemm_ex);
TRANSOM_MATHS_EXPORT(cublasGemmEx_64, gemm_ex);
TRANSOM_MATHS_EXPORT_AS(cublasGemmBatchedEx, decltype(narrowed(::cublasGemmBatchedEx_64))::type,
                        gemm_batched_ex);
TRANSOM_MATHS_EXPORT(cublasGemmBatchedEx_64, gemm_batched_ex);
TRANSOM_MATHS_EXPORT_AS(cublasGemmStridedBatchedEx, decltype(narrowed(::cublasGemmStridedBatchedEx_64))::type,
                        gemm_strided_ex);
TRANSOM_MATHS_EXPORT(cublasGemmStridedBatchedEx_64, gemm_strided_ex);
