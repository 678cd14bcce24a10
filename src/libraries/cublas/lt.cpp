// cuBLASLt's matmul. It has one algorithm: gemm(), and a second kernel for any epilogue.
#include "libraries/common/version.h"
#include "libraries/cublas/epilogue.h"
#include "libraries/cublas/gemm_types.h"
#include "libraries/cublas/library.h"
#include "libraries/cublas/lt_descriptors.h"

namespace transom::cublas {
namespace {

struct LtHandle : Object {
  LtHandle() { stubs::require_context(); }
};

// A cuBLAS handle, from the other library, may stand for one of ours. Neither holds anything that we need.
void require_handle(cublasLtHandle_t handle) {
  if (handle == nullptr) fail_with(CUBLAS_STATUS_NOT_INITIALIZED, "the handle is null");
}

template <class T>
Matrix<T> view(const Layout& layout, const void* data, cublasOperation_t operation = CUBLAS_OP_N) {
  require_supported(
      (layout.order == CUBLASLT_ORDER_COL || layout.order == CUBLASLT_ORDER_ROW) && layout.plane_offset == 0,
      "tiled and planar layouts are not supported");
  const bool by_rows = layout.order == CUBLASLT_ORDER_ROW;
  Matrix<T> result = operand<T>(by_rows ? CUBLAS_OP_T : CUBLAS_OP_N, static_cast<const T*>(data), layout.rows,
                                layout.columns, layout.leading);
  if (layout.batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY) result.pointers = static_cast<T* const*>(data);
  return apply(operation, result)
      .batch(batch_count(layout.count), layout.count == 1 ? 0 : layout.batch_stride);
}

// A matmul that has been checked.
struct LtProblem {
  LtProblem(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a_layout, cublasLtMatrixLayout_t b_layout,
            cublasLtMatrixLayout_t c_layout, cublasLtMatrixLayout_t d_layout)
      : matmul(descriptor<Matmul>(operation)),
        a(descriptor<Layout>(a_layout)),
        b(descriptor<Layout>(b_layout)),
        c(descriptor<Layout>(c_layout != nullptr ? c_layout : d_layout)),
        d(descriptor<Layout>(d_layout)) {
    check_shapes();
    check_options();
  }

  void check_shapes() const {
    const auto left = view<char>(a, nullptr, matmul.operation_a),
               right = view<char>(b, nullptr, matmul.operation_b);
    const auto old = view<char>(c, nullptr), result = view<char>(d, nullptr);
    require(left.columns == right.rows && result.rows == left.rows && result.columns == right.columns &&
                old.rows == result.rows && old.columns == result.columns,
            "the matrices' shapes do not match");
    for (const int count : {a.count, b.count, c.count})
      require(count == d.count || count == 1, "the batch counts differ");
  }

  void check_options() const {
    require_supported(
        matmul.operation_c == CUBLAS_OP_N && matmul.fill == CUBLAS_FILL_MODE_FULL && c.type == d.type,
        "C must be full, not transposed, and of D's type");
    require_supported(matmul.pointer_mode != CUBLASLT_POINTER_MODE_DEVICE_VECTOR, "beta cannot be a vector");
    const unsigned rest = matmul.epilogue & ~CUBLASLT_EPILOGUE_BIAS;
    require_supported(rest <= CUBLASLT_EPILOGUE_RELU || rest == CUBLASLT_EPILOGUE_GELU ||
                          rest == CUBLASLT_EPILOGUE_GELU_AUX,
                      "only the epilogues with bias, ReLU, GELU and GELU's auxiliary output are supported");
    for (const int type : {matmul.bias_type, matmul.auxiliary_type})
      require_supported(type == -1 || type == d.type, "the bias and the auxiliary output must have D's type");
    with_gemm_types(a.type, b.type, d.type, matmul.compute, [&]<class Out, class Scale>(auto, Out, Scale) {
      require_supported(matmul.scale_type == (kIsComplex<Scale> ? d.type : precision_of(matmul.compute)),
                        "the scale type is not that of the sums");
      require_supported(!alpha_is_vector() || sizeof(Scale) != 2, "a vector of alphas cannot be of halves");
      require_supported(activation() == Activation::kNone || std::is_same_v<Sum<Out>, float> ||
                            (activation() == Activation::kRelu && !kIsComplex<Out>),
                        "this activation is not supported for this type");
    });
  }

  bool has(cublasLtEpilogue_t part) const { return (matmul.epilogue & part) == part; }
  bool alpha_is_vector() const { return matmul.pointer_mode > CUBLASLT_POINTER_MODE_DEVICE; }
  Activation activation() const {
    return has(CUBLASLT_EPILOGUE_RELU)   ? Activation::kRelu
           : has(CUBLASLT_EPILOGUE_GELU) ? Activation::kGelu
                                         : Activation::kNone;
  }

  template <class In, class Out, class Scale>
  void run(CUstream stream, const void* alpha, const void* a_data, const void* b_data, const void* beta,
           const void* c_data, void* d_data) const {
    using S = Sum<Out>;
    const auto scalar = [&](const void* pointer) {
      return factor<S>(matmul.pointer_mode == CUBLASLT_POINTER_MODE_DEVICE,
                       static_cast<const Scale*>(pointer));
    };
    const Factor<S> of_product = alpha_is_vector() ? Factor<S>{1} : scalar(alpha);
    const Factor<S> of_c = matmul.pointer_mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO
                               ? Factor<S>{0}
                               : scalar(beta);
    const Matrix<In> left = view<In>(a, a_data, matmul.operation_a),
                     right = view<In>(b, b_data, matmul.operation_b);
    const Matrix<Out> result = view<Out>(d, d_data);
    const bool in_place = c_data == d_data || (of_c.on_device == nullptr && of_c.value == S{});
    if (matmul.epilogue == CUBLASLT_EPILOGUE_DEFAULT && in_place && !alpha_is_vector())
      return gemm(stream, of_product, left, right, of_c, result);

    const auto part = [&]<class T>(bool wanted, const T* data, int64_t leading, int64_t stride) {
      require(!wanted || data != nullptr,
              "the epilogue's bias, auxiliary output or vector of alphas is null");
      return Matrix<T>{wanted ? const_cast<T*>(data) : nullptr, result.rows, result.columns, 1, leading}
          .batch(d.count, stride);
    };
    const bool auxiliary = has(CUBLASLT_EPILOGUE_GELU_AUX);
    require(!auxiliary || matmul.auxiliary_leading >= result.rows,
            "the auxiliary leading dimension is too small");
    const Temporary<S> product(stream, result.rows, result.columns, d.count);
    const Epilogue<Out> epilogue{
        .product = product,
        .row_factors = part(alpha_is_vector(), static_cast<const S*>(alpha), 0, matmul.alpha_stride),
        .beta = of_c,
        .c = view<Out>(c, c_data),
        .bias =
            part(has(CUBLASLT_EPILOGUE_BIAS), static_cast<const Out*>(matmul.bias), 0, matmul.bias_stride),
        .d = result,
        .before_activation = part(auxiliary, static_cast<const Out*>(matmul.auxiliary),
                                  matmul.auxiliary_leading, matmul.auxiliary_stride),
        .activation = activation()};
    gemm<In, S>(stream, of_product, left, right, {0}, product);
    launch_batch(stream, cover(result.rows * result.columns), d.count, epilogue);
  }

  const Matmul& matmul;
  const Layout &a, &b, &c, &d;
};

void lt_matmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
               cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
               const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
               cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* /*algorithm*/,
               void* /*workspace*/, size_t /*workspace_bytes*/, cudaStream_t stream) {
  require_handle(handle);
  const LtProblem problem(operation, a_layout, b_layout, c_layout, d_layout);
  with_gemm_types(problem.a.type, problem.b.type, problem.d.type, problem.matmul.compute,
                  [&]<class In, class Out, class Scale>(In, Out, Scale) {
                    problem.run<In, Out, Scale>(stream, alpha, a, b, beta, c, d);
                  });
}

void check_algorithm(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                     cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                     const cublasLtMatmulAlgo_t* /*algorithm*/, cublasLtMatmulHeuristicResult_t* result) {
  require_handle(handle);
  const LtProblem checked(operation, a, b, c, d);
  out(result).set({.state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1});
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

}  // namespace
}  // namespace transom::cublas

using namespace transom::cublas;

TRANSOM_MATHS_EXPORT(cublasLtCreate, create<LtHandle, cublasLtHandle_t>);
TRANSOM_MATHS_EXPORT(cublasLtDestroy, destroy<LtHandle>);
TRANSOM_MATHS_EXPORT(cublasLtGetProperty, get_property<version, kMajorUnit>);
TRANSOM_MATHS_EXPORT(cublasLtMatmul, lt_matmul);
TRANSOM_MATHS_EXPORT(cublasLtMatmulAlgoCheck, check_algorithm);
TRANSOM_MATHS_EXPORT(cublasLtMatmulAlgoGetHeuristic, get_heuristic);

TRANSOM_MATHS_API size_t cublasLtGetVersion() { return version(); }
TRANSOM_MATHS_API size_t cublasLtGetCudartVersion() { return runtime_version(); }
TRANSOM_MATHS_API const char* cublasLtGetStatusName(cublasStatus_t status) { return status_name(status); }
TRANSOM_MATHS_API const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status_description(status);
}
