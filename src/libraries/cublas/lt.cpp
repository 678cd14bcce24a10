// cuBLASLt's entry points for products and transforms. There is one algorithm, whose settings change nothing.
#include "libraries/common/version.h"
#include "libraries/cublas/library.h"
#include "libraries/cublas/lt_product.h"

namespace transom::cublas {
namespace {

struct LtHandle : Object {
  LtHandle() { stubs::require_context(); }
};

void lt_matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
               cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
               const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
               cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* /*algorithm*/,
               void* /*workspace*/, size_t /*workspace_bytes*/, cudaStream_t stream) {
  require_handle(handle);
  LtProduct(operation, a_layout, b_layout, c_layout, d_layout, {a, b, c, d}).run(stream, alpha, beta);
}

template <class S>
Factor<S> transform_factor(const Transform& transform, const void* pointer) {
  const bool on_device = transform.pointer_mode == CUBLASLT_POINTER_MODE_DEVICE;
  if (pointer == nullptr) return {};
  if constexpr (std::is_same_v<S, float>) {
    if (transform.scale_type == CUDA_R_16F) return factor<S>(on_device, static_cast<const Half*>(pointer));
    if (transform.scale_type == CUDA_R_32I && !on_device)
      return factor<S>(false, static_cast<const int*>(pointer));
    require_supported(transform.scale_type == CUDA_R_32F, "the scale type does not go with the matrices");
  }
  return factor<S>(on_device, static_cast<const S*>(pointer));
}

void lt_transform(cublasLtHandle_t handle, cublasLtMatrixTransformDesc_t operation, const void* alpha,
                  const void* a, cublasLtMatrixLayout_t a_layout, const void* beta, const void* b,
                  cublasLtMatrixLayout_t b_layout, void* c, cublasLtMatrixLayout_t c_layout,
                  cudaStream_t stream) {
  require_handle(handle);
  const Transform& transform = descriptor<Transform>(operation);
  require_supported(transform.pointer_mode <= CUBLASLT_POINTER_MODE_DEVICE,
                    "alpha and beta cannot be vectors");
  const LtMatrix to(descriptor<Layout>(c_layout), c);
  bool has_one_type = true, suits_float = size_of(to.type) <= 4;
  const auto term = [&](const void* data, cublasLtMatrixLayout_t layout, cublasOperation_t how) -> Operand {
    if (data == nullptr) return {};
    const LtMatrix from(descriptor<Layout>(layout), data, how);
    require(from.rows == to.rows && from.columns == to.columns && (from.count == to.count || from.count == 1),
            "the matrices' shapes do not match");
    has_one_type &= from.type == to.type;
    suits_float &= size_of(from.type) > 0 && size_of(from.type) <= 4;
    return from;
  };
  const Operand left = term(a, a_layout, transform.operation_a),
                right = term(b, b_layout, transform.operation_b);
  const auto run = [&]<class S>(S) {
    run_epilogue<S>(stream, to.count,
                    {to.rows, to.columns, transform_factor<S>(transform, left ? alpha : nullptr),
                     transform_factor<S>(transform, right ? beta : nullptr), left, right, to});
  };
  require_supported(
      size_of(to.type) > 0 &&
          (suits_float || (has_one_type && to.type == static_cast<Element>(transform.scale_type))),
      "there is no transform for this combination of types");
  if (!suits_float) return with_type(transform.scale_type, run);
  if (!has_one_type || to.type != Element::kI32) return run(float{});
  if (transform.scale_type == CUDA_R_32I) return run(int32_t{});
  // A float would round large integers, which only change their order.
  const Factor<float> of_a = transform_factor<float>(transform, alpha),
                      of_b = transform_factor<float>(transform, right ? beta : nullptr);
  if (!left || of_a.value != 1 || of_b.value != 0 || of_b.on_device != nullptr) return run(float{});
  run_epilogue<int32_t>(stream, to.count, {.rows = to.rows, .columns = to.columns, .a = left, .d = to});
}

void check_algorithm(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                     cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                     const cublasLtMatmulAlgo_t* /*algorithm*/, cublasLtMatmulHeuristicResult_t* result) {
  require_handle(handle);
  const LtProduct checked(operation, a, b, c, d);
  out(result).set({.state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1});
  new (&result->algo) Algorithm();
}

void get_heuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                   cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                   cublasLtMatmulPreference_t preference, int wanted,
                   cublasLtMatmulHeuristicResult_t* results, int* count) {
  out(count).set(0);
  descriptor<Preference>(preference);
  require(wanted > 0, "no algorithm is asked for");
  check_algorithm(handle, operation, a, b, c, d, nullptr, results);
  *count = 1;
}

void get_algorithm_ids(cublasLtHandle_t handle, cublasComputeType_t compute, cudaDataType scale,
                       cudaDataType a, cudaDataType b, cudaDataType c, cudaDataType d, int wanted, int* ids,
                       int* count) {
  require_handle(handle);
  require(wanted > 0, "no algorithm is asked for");
  out(ids).set(0);
  out(count).set(has_types(compute, scale, a, b, c, d) ? 1 : 0);
}

// Programs keep tables of NVIDIA's numbers, so any will do.
void init_algorithm(cublasLtHandle_t handle, cublasComputeType_t compute, cudaDataType scale, cudaDataType a,
                    cudaDataType b, cudaDataType c, cudaDataType d, int id, cublasLtMatmulAlgo_t* algorithm) {
  require_handle(handle);
  require(id >= 0, "the algorithm's number is negative");
  require_supported(has_types(compute, scale, a, b, c, d),
                    "there is no product for this combination of types");
  new (&deref(algorithm)) Algorithm{.id = id};
}

}  // namespace
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_MATHS_EXPORT(cublasLtCreate, create<LtHandle, cublasLtHandle_t>);
TRANSOM_MATHS_EXPORT(cublasLtDestroy, destroy<LtHandle>);
TRANSOM_MATHS_EXPORT(cublasLtGetProperty, get_property<version, kMajorUnit>);
TRANSOM_MATHS_EXPORT(cublasLtMatmul, lt_matmul);
TRANSOM_MATHS_EXPORT(cublasLtMatrixTransform, lt_transform);
TRANSOM_MATHS_EXPORT(cublasLtMatmulAlgoCheck, check_algorithm);
TRANSOM_MATHS_EXPORT(cublasLtMatmulAlgoGetHeuristic, get_heuristic);
TRANSOM_MATHS_EXPORT(cublasLtMatmulAlgoGetIds, get_algorithm_ids);
TRANSOM_MATHS_EXPORT(cublasLtMatmulAlgoInit, init_algorithm);

TRANSOM_MATHS_API size_t cublasLtGetVersion() { return version(); }
TRANSOM_MATHS_API size_t cublasLtGetCudartVersion() { return runtime_version(); }
TRANSOM_MATHS_API const char* cublasLtGetStatusName(cublasStatus_t status) { return status_name(status); }
TRANSOM_MATHS_API const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status_description(status);
}
