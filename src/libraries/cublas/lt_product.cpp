#include "libraries/cublas/lt_product.h"

#include <algorithm>
#include <optional>

#include "libraries/cublas/gemm_types.h"
#include "libraries/rocm/matmul.h"

namespace transom::cublas {
namespace {

// The bits of cublasLtEpilogue_t that have no name there.
constexpr unsigned kBiasGradient = 16, kAuxiliary = 128;

bool is_one_of(auto value, std::initializer_list<decltype(value)> choices) {
  return std::ranges::count(choices, value) != 0;
}

cudaDataType cuda_type(Element type) { return static_cast<cudaDataType>(type); }

std::optional<rocm::Matmul> for_rocm(const LtMatrix& a, const LtMatrix& b, const LtMatrix& c,
                                     const LtMatrix& d) {
  using enum Element;
  const auto is_plain = [](const LtMatrix& m) { return !m.is_tiled() && !m.is_pointer_array; };
  if (!std::ranges::all_of(std::array{a, b, c, d}, is_plain) || !c.is_by_columns() || !d.is_by_columns() ||
      !is_one_of(a.type, {kF32, kF16, kBf16, kE4m3, kE5m2}) || a.columns == 0)
    return std::nullopt;
  const auto stored = [](const LtMatrix& m) -> rocm::Matmul::Layout {
    return {cuda_type(m.type), m.is_by_columns() ? m.rows : m.columns, m.is_by_columns() ? m.columns : m.rows,
            m.leading, m.batch_stride};
  };
  return rocm::Matmul{.problem = {!a.is_by_columns(), !b.is_by_columns(), stored(a), stored(b), stored(c),
                                  stored(d), static_cast<int32_t>(d.count), CUBLASLT_EPILOGUE_DEFAULT},
                      .alpha = 1,
                      .a = a.data,
                      .b = b.data,
                      .c = c.data,
                      .d = const_cast<void*>(d.data)};
}

template <class In>
void multiply_fp8(CUstream stream, const LtMatrix& a, const LtMatrix& b, Matrix<float> product) {
  product.rows = product.column_stride;  // The kernel writes four rows at a time.
  require_supported(gemm_on_matrix_units(stream, {1}, a.view<In>(), b.view<In>(), {0}, product),
                    "FP8 matrices need addresses and sides that are multiples of 16 bytes");
}

// gemm() knows no tiles.
LtMatrix untiled(CUstream stream, const LtMatrix& from, std::optional<LtTemporary>& room) {
  if (!from.is_tiled()) return from;
  const LtMatrix to = room.emplace(stream, from.type, from.rows, from.columns, from.count).matrix();
  run_epilogue<float>(stream, from.count, {.rows = from.rows, .columns = from.columns, .a = from, .d = to});
  return to;
}

}  // namespace

bool has_types(cublasComputeType_t compute, cudaDataType scale, cudaDataType a, cudaDataType b,
               cudaDataType c, cudaDataType d) {
  const cudaDataType sum = precision_of(compute);
  if (is_fp8(static_cast<Element>(a)) && is_fp8(static_cast<Element>(b))) {
    const bool narrows = is_fp8(static_cast<Element>(d));
    return sum == CUDA_R_32F && scale == sum && (a == CUDA_R_8F_E4M3 || b == CUDA_R_8F_E4M3) &&
           (is_one_of(c, {CUDA_R_16F, CUDA_R_16BF}) ? d == c || narrows : c == CUDA_R_32F && d == c);
  }
  if (a == CUDA_R_8I && b == a && c == a && d == a) return sum == CUDA_R_32I && scale == CUDA_R_32F;
  return c == d && try_gemm_types(a, b, d, compute, [](auto, auto, auto) {}) &&
         scale == (is_one_of(d, {CUDA_C_32F, CUDA_C_64F}) ? d : sum);
}

LtProduct::LtProduct(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                     cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d, const Data& data)
    : matmul_(descriptor<Matmul>(operation)),
      a_(descriptor<Layout>(a), data.a, matmul_.operation_a),
      b_(descriptor<Layout>(b), data.b, matmul_.operation_b),
      c_(descriptor<Layout>(c != nullptr ? c : d), data.c),
      d_(descriptor<Layout>(d), data.d) {
  check_shapes();
  check_types();
  check_epilogue();
}

void LtProduct::check_shapes() const {
  require(a_.columns == b_.rows && d_.rows == a_.rows && d_.columns == b_.columns && c_.rows == d_.rows &&
              c_.columns == d_.columns,
          "the matrices' shapes do not match");
  for (const int64_t count : {a_.count, b_.count, c_.count})
    require(count == d_.count || count == 1, "the batch counts differ");
  require_supported(matmul_.operation_c == CUBLAS_OP_N && matmul_.fill == CUBLAS_FILL_MODE_FULL,
                    "C must be full, and not transposed");
  require_supported(a_.type == Element::kI8 || !(a_.is_tiled() || b_.is_tiled()), "only int8 can be tiled");
  const auto is_aligned = [](const LtMatrix& m) { return lies_in_runs(m.view<char>(), 16) && !m.is_tiled(); };
  require_supported(!is_fp8(a_.type) || (is_aligned(a_) && is_aligned(b_)),
                    "FP8 matrices need addresses and sides that are multiples of 16 bytes");
}

void LtProduct::check_types() const {
  require_supported(has_types(matmul_.compute, matmul_.scale_type, cuda_type(a_.type), cuda_type(b_.type),
                              cuda_type(c_.type), cuda_type(d_.type)),
                    "there is no product for this combination of data types, compute type and scale type");
  require_supported(matmul_.pointer_mode <= CUBLASLT_POINTER_MODE_DEVICE || matmul_.scale_type != CUDA_R_16F,
                    "a vector of alphas cannot be of halves");
  for (const int mode : {matmul_.a_scale_mode, matmul_.b_scale_mode}) {
    require_supported(
        mode == CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F || mode == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
        "a scale is for a whole matrix, or for each row of A or column of B");
  }
  const bool has_scales =
      std::ranges::any_of(matmul_.scales, std::identity()) || matmul_.d_greatest != nullptr;
  require_supported(!has_scales || sum_type() == Element::kF32, "scales need sums in float");
}

void LtProduct::check_epilogue() const {
  const bool is_forward = is_one_of<unsigned>(matmul_.epilogue & ~(CUBLASLT_EPILOGUE_BIAS | kAuxiliary),
                                              {CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_GELU});
  require(is_forward ||
              is_one_of(matmul_.epilogue, {CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_BIAS,
                                           CUBLASLT_EPILOGUE_DRELU, CUBLASLT_EPILOGUE_DRELU_BGRAD,
                                           CUBLASLT_EPILOGUE_DGELU, CUBLASLT_EPILOGUE_DGELU_BGRAD,
                                           CUBLASLT_EPILOGUE_BGRADA, CUBLASLT_EPILOGUE_BGRADB}) ||
              matmul_.epilogue == (CUBLASLT_EPILOGUE_DEFAULT | CUBLASLT_EPILOGUE_BIAS),
          "the epilogue is unknown");
  const bool in_float = sum_type() == Element::kF32, is_real = in_float || sum_type() == Element::kF64;
  const bool has_gelu = is_one_of(activation(), {Activation::kGelu, Activation::kGeluGradient});
  const bool is_complex = !is_real && sum_type() != Element::kI32;
  require_supported((in_float || !has_gelu) && (is_real || matmul_.epilogue <= CUBLASLT_EPILOGUE_RELU_BIAS) &&
                        (!is_complex || activation() == Activation::kNone),
                    "this epilogue is not supported for this type");
  for (const int type : {matmul_.bias_type, matmul_.auxiliary_type}) {
    const int size = size_of(static_cast<Element>(type));
    require_supported(type == -1 || type == cuda_type(d_.type) || (in_float && size > 0 && size <= 4),
                      "the bias or the auxiliary matrix has a type that does not go with D's");
  }
}

Activation LtProduct::activation() const {
  return has(CUBLASLT_EPILOGUE_RELU)    ? Activation::kRelu
         : has(CUBLASLT_EPILOGUE_GELU)  ? Activation::kGelu
         : has(CUBLASLT_EPILOGUE_DRELU) ? Activation::kReluGradient
         : has(CUBLASLT_EPILOGUE_DGELU) ? Activation::kGeluGradient
                                        : Activation::kNone;
}

Element LtProduct::sum_type() const {
  return matmul_.scale_type == CUDA_R_16F ? Element::kF32 : static_cast<Element>(matmul_.scale_type);
}

// The defaults are those of cuBLASLt's manual.
Element LtProduct::bias_type() const {
  if (matmul_.bias_type != -1) return static_cast<Element>(matmul_.bias_type);
  if (is_fp8(a_.type)) return c_.type == Element::kF32 ? Element::kBf16 : c_.type;
  return d_.type == Element::kI8 ? Element::kF32 : d_.type;
}

template <class S>
Epilogue<S> LtProduct::epilogue(const void* alpha, const void* beta) const {
  const auto mode = matmul_.pointer_mode;
  const auto scalar = [&](const void* pointer) -> Factor<S> {
    const bool on_device = mode == CUBLASLT_POINTER_MODE_DEVICE;
    if constexpr (std::is_same_v<S, float>) {
      if (matmul_.scale_type == CUDA_R_16F) return factor<S>(on_device, static_cast<const Half*>(pointer));
    }
    return factor<S>(on_device, static_cast<const S*>(pointer));
  };
  const auto part = [](const void* data, Element type, int64_t leading, int64_t stride) {
    require(data != nullptr, "the epilogue's bias, auxiliary matrix or vector of factors is null");
    return Operand{data, type, leading, stride};
  };
  const auto scale = [&](ScaleOf which, int scale_mode = 0) {
    return Scale{matmul_.scales[which], scale_mode == CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F};
  };
  Epilogue<S> made{.rows = d_.rows,
                   .columns = d_.columns,
                   .c = c_,
                   .d = d_,
                   .activation = activation(),
                   .row_scale = scale(kScaleOfA, matmul_.a_scale_mode),
                   .column_scale = scale(kScaleOfB, matmul_.b_scale_mode),
                   .c_scale = scale(kScaleOfC),
                   .d_scale = scale(kScaleOfD),
                   .auxiliary_scale = scale(kScaleOfAuxiliary),
                   .d_greatest = matmul_.d_greatest,
                   .auxiliary_greatest = matmul_.auxiliary_greatest,
                   .overwrites_a = has(kBiasGradient)};
  if (mode > CUBLASLT_POINTER_MODE_DEVICE) {
    made.row_alphas = part(alpha, sum_type(), 0, matmul_.alpha_stride);
  } else {
    made.alpha = scalar(alpha);
  }
  if (mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR) {
    made.row_betas = part(beta, sum_type(), 0, 0);
  } else if (mode != CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO) {
    made.beta = scalar(beta);
  }
  if (has(CUBLASLT_EPILOGUE_BIAS)) made.bias = part(matmul_.bias, bias_type(), 0, matmul_.bias_stride);
  if (!has(kAuxiliary)) return made;
  const bool has_bits = is_one_of(activation(), {Activation::kRelu, Activation::kReluGradient});
  require(matmul_.auxiliary_leading >= d_.rows, "the auxiliary leading dimension is too small");
  require(!has_bits || (matmul_.auxiliary_leading | matmul_.auxiliary_stride) % 128 == 0,
          "ReLU's bits need a leading dimension and a stride that are multiples of 128");
  const Element type = matmul_.auxiliary_type == -1 ? d_.type : static_cast<Element>(matmul_.auxiliary_type);
  made.auxiliary = part(matmul_.auxiliary, type, matmul_.auxiliary_leading, matmul_.auxiliary_stride);
  return made;
}

bool LtProduct::fuse_in_rocm(CUstream stream, const Epilogue<float>& e) const {
  auto call = for_rocm(a_, b_, e.beta.value == 0 ? d_ : c_, d_);
  if (!call || matmul_.pointer_mode != CUBLASLT_POINTER_MODE_HOST || is_fp8(d_.type) ||
      matmul_.epilogue > CUBLASLT_EPILOGUE_GELU_BIAS ||
      (e.bias && d_.count > 1 && e.bias.batch_stride != 0) || e.row_scale.step + e.column_scale.step != 0 ||
      e.c_scale.values != nullptr || e.d_scale.values != nullptr || e.d_greatest != nullptr)
    return false;
  call->problem.epilogue = e.bias ? matmul_.epilogue & ~CUBLASLT_EPILOGUE_DEFAULT : matmul_.epilogue;
  call->problem.bias_type = cuda_type(e.bias.type);
  call->problem.has_a_scale = e.row_scale.values != nullptr;
  call->problem.has_b_scale = e.column_scale.values != nullptr;
  call->alpha = e.alpha.value, call->beta = e.beta.value;
  call->bias = e.bias.data, call->a_scale = e.row_scale.values, call->b_scale = e.column_scale.values;
  return rocm::run_matmul(stream, *call);
}

void LtProduct::multiply(CUstream stream, const LtTemporary& product) const {
  const LtMatrix to = product.matrix();
  if (const auto call = for_rocm(a_, b_, to, to); call && rocm::run_matmul(stream, *call)) return;
  if (is_fp8(a_.type)) {
    const auto in_formats = a_.type == Element::kE5m2   ? multiply_fp8<E5m2ByE4m3>
                            : b_.type == Element::kE5m2 ? multiply_fp8<E4m3ByE5m2>
                                                        : multiply_fp8<E4m3ByE4m3>;
    return in_formats(stream, a_, b_, to.view<float>());
  }
  std::optional<LtTemporary> room_a, room_b;
  const LtMatrix a = untiled(stream, a_, room_a), b = untiled(stream, b_, room_b);
  const cublasComputeType_t compute = to.type == Element::kF32 ? CUBLAS_COMPUTE_32F : matmul_.compute;
  with_gemm_types(cuda_type(a.type), cuda_type(b.type), cuda_type(to.type), compute,
                  [&]<class In, class Out>(In, Out, auto) {
                    gemm<In, Out>(stream, {1}, a.view<In>(), b.view<In>(), {0}, to.view<Out>());
                  });
}

template <class S>
void LtProduct::run_in(CUstream stream, const void* alpha, const void* beta) const {
  Epilogue<S> last = epilogue<S>(alpha, beta);
  if (d_.rows == 0 || d_.columns == 0 || d_.count == 0) return;
  if constexpr (std::is_same_v<S, float>) {
    if (fuse_in_rocm(stream, last)) return;
  }
  const bool in_place = (c_.data == d_.data && c_.leading == d_.leading && c_.order == d_.order) ||
                        (last.beta.on_device == nullptr && last.beta.value == S{});
  const bool is_plain = matmul_.epilogue == CUBLASLT_EPILOGUE_DEFAULT && in_place && !last.row_alphas &&
                        std::ranges::none_of(matmul_.scales, std::identity()) && last.d_greatest == nullptr &&
                        !a_.is_tiled() && !b_.is_tiled() && !d_.is_tiled();
  if (is_plain && try_gemm_types(cuda_type(a_.type), cuda_type(b_.type), cuda_type(d_.type), matmul_.compute,
                                 [&]<class In, class Out>(In, Out, auto) {
                                   if constexpr (std::is_same_v<Sum<Out>, S>)
                                     gemm(stream, last.alpha, a_.view<In>(), b_.view<In>(), last.beta,
                                          d_.view<Out>());
                                 }))
    return;

  const bool sums_integers = precision_of(matmul_.compute) == CUDA_R_32I;
  const LtTemporary product(stream, sums_integers ? Element::kI32 : sum_type(), d_.rows, d_.columns,
                            d_.count);
  multiply(stream, product);
  last.a = product.matrix();
  for (float* greatest : {last.d_greatest, last.auxiliary_greatest}) {
    if (greatest != nullptr) cu::MemsetD32Async(reinterpret_cast<CUdeviceptr>(greatest), 0, 1, stream);
  }
  run_epilogue(stream, d_.count, last);

  if constexpr (std::is_floating_point_v<S>) {
    if (!has(kBiasGradient) && matmul_.epilogue < CUBLASLT_EPILOGUE_BGRADA) return;
    require(matmul_.bias != nullptr, "the bias's gradient has no place");
    const Operand bias{matmul_.bias, bias_type(), 0, matmul_.bias_stride};
    SumRows<S> sums{d_.rows, d_.columns, last.a, bias};
    if (has(CUBLASLT_EPILOGUE_BGRADA)) sums = {a_.rows, a_.columns, a_, bias};
    if (has(CUBLASLT_EPILOGUE_BGRADB)) {
      sums = {b_.columns, b_.rows, b_, bias};
      sums.from.is_transposed = !b_.is_transposed;
    }
    launch_batch(stream, cover(32 * sums.rows), d_.count, sums);
  }
}

void LtProduct::run(CUstream stream, const void* alpha, const void* beta) const {
  if (sum_type() == Element::kI32) return run_in<int32_t>(stream, alpha, beta);
  with_type(cuda_type(sum_type()), [&]<class S>(S) { run_in<S>(stream, alpha, beta); });
}

}  // namespace transom::cublas
