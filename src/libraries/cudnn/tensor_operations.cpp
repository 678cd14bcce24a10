// The legacy interface's sums, activations, reductions and softmax.
#include "libraries/common/fields.h"
#include "libraries/cudnn/operations.h"

namespace transom::cudnn {
namespace {

void add_tensor(Handle& handle, const void* alpha, const TensorDescriptor& of_a, const void* a,
                const void* beta, const TensorDescriptor& of_c, void* c) {
  assign(handle.stream, blended(alpha, beta, of_c.at(c)), {of_a.at(a)});
}

void set_tensor(Handle& handle, const TensorDescriptor& of_y, void* y, const void* value) {
  require(value != nullptr, "the value is null");
  const Element type = of_y.shape().type;
  require_supported(!is_fp8(type), "FP8 cannot be filled");
  const auto as = [&]<class T>(T) { return static_cast<double>(*static_cast<const T*>(value)); };
  using enum Element;
  const double number = type == kF16    ? as(Half{})
                        : type == kBf16 ? as(Bfloat16{})
                        : type == kI8   ? as(int8_t{})
                        : type == kU8   ? as(uint8_t{})
                        : type == kI32  ? as(int32_t{})
                                        : factor_for(of_y.shape(), value);
  assign(handle.stream, {of_y.at(y)}, {{}, number});
}

void scale_tensor(Handle& handle, const TensorDescriptor& of_y, void* y, const void* alpha) {
  assign(handle.stream, {of_y.at(y), 0, factor_for(of_y.shape(), alpha)}, {});
}

struct OperatorDescriptor : Object {
  cudnnOpTensorOp_t name{};
  cudnnDataType_t arithmetic{};
  cudnnNanPropagation_t nans{};
};

void set_operator(OperatorDescriptor& made, cudnnOpTensorOp_t name, cudnnDataType_t arithmetic,
                  cudnnNanPropagation_t nans) {
  require(static_cast<unsigned>(name) <= CUDNN_OP_TENSOR_NOT, "the operation is unknown");
  made.name = name, made.arithmetic = arithmetic, made.nans = nans;
}

void operate(Handle& handle, const OperatorDescriptor& operation, const void* alpha_a,
             const TensorDescriptor& of_a, const void* a, const void* alpha_b, cudnnTensorDescriptor_t of_b,
             const void* b, const void* beta, const TensorDescriptor& of_c, void* c) {
  using enum Operator;
  constexpr std::array kOperators{kAdd, kMultiply, kMinimum, kMaximum, kRoot, kComplement};
  const Tensor result = of_c.at(c);
  const Term second = operation.name >= CUDNN_OP_TENSOR_SQRT
                          ? Term{}
                          : Term{find<TensorDescriptor>(of_b).at(b), factor_for(result, alpha_b)};
  pointwise(handle.stream,
            {.name = kOperators[operation.name], .keeps_nans = operation.nans == CUDNN_PROPAGATE_NAN},
            {Term{of_a.at(a), factor_for(result, alpha_a)}, second}, {result, 1, factor_for(result, beta)});
}

void set_activation(ActivationDescriptor& made, cudnnActivationMode_t mode, cudnnNanPropagation_t nans,
                    double coefficient) {
  require(static_cast<unsigned>(mode) <= CUDNN_ACTIVATION_SWISH, "the activation is unknown");
  made.mode = mode, made.nans = nans, made.coefficient = coefficient;
}

void activate(Handle& handle, const ActivationDescriptor& activation, const void* alpha,
              const TensorDescriptor& of_x, const void* x, const void* beta, const TensorDescriptor& of_y,
              void* y) {
  require_same_sizes({of_x.shape(), of_y.shape()});
  pointwise(handle.stream, activation.function(), {Term{of_x.at(x)}}, blended(alpha, beta, of_y.at(y)));
}

void activate_backward(Handle& handle, const ActivationDescriptor& activation, const void* alpha,
                       const TensorDescriptor& of_y, const void* y, const TensorDescriptor& of_dy,
                       const void* dy, const TensorDescriptor& of_x, const void* x, const void* beta,
                       const TensorDescriptor& of_dx, void* dx) {
  require_same_sizes({of_x.shape(), of_y.shape(), of_dx.shape(), of_dy.shape()});
  pointwise(handle.stream, activation.function(true), {Term{of_dy.at(dy)}, {of_y.at(y)}, {of_x.at(x)}},
            blended(alpha, beta, of_dx.at(dx)));
}

struct ReductionDescriptor : Object {
  cudnnReduceTensorOp_t name{};
  cudnnDataType_t arithmetic{};
  cudnnNanPropagation_t nans{};
  cudnnReduceTensorIndices_t indices{};
  cudnnIndicesType_t index_type{};

  size_t index_bytes(const Tensor& result) const {
    const bool chooses = name >= CUDNN_REDUCE_TENSOR_MIN && name <= CUDNN_REDUCE_TENSOR_AMAX;
    return chooses && indices == CUDNN_REDUCE_TENSOR_FLATTENED_INDICES ? result.count() * sizeof(uint32_t)
                                                                       : 0;
  }
};

void set_reduction(ReductionDescriptor& made, cudnnReduceTensorOp_t name, cudnnDataType_t arithmetic,
                   cudnnNanPropagation_t nans, cudnnReduceTensorIndices_t indices,
                   cudnnIndicesType_t index_type) {
  require(static_cast<unsigned>(name) <= CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS, "the reduction is unknown");
  require_supported(indices == CUDNN_REDUCE_TENSOR_NO_INDICES || index_type == CUDNN_32BIT_INDICES,
                    "as in cuDNN, indices have 32 bits");
  made.name = name, made.arithmetic = arithmetic, made.nans = nans, made.indices = indices,
  made.index_type = index_type;
}

void get_index_bytes(Handle& /*handle*/, const ReductionDescriptor& reduction,
                     const TensorDescriptor& /*of_a*/, const TensorDescriptor& of_c, size_t* bytes) {
  out(bytes).set(reduction.index_bytes(of_c.shape()));
}

void reduce_tensor(Handle& handle, const ReductionDescriptor& reduction, void* indices, size_t index_bytes,
                   void* /*workspace*/, size_t /*workspace_bytes*/, const void* alpha,
                   const TensorDescriptor& of_a, const void* a, const void* beta,
                   const TensorDescriptor& of_c, void* c) {
  const size_t needed = reduction.index_bytes(of_c.shape());
  require(needed == 0 || (indices != nullptr && index_bytes >= needed), "there is no room for the indices");
  require(of_a.shape().rank() == of_c.shape().rank(), "the tensors' ranks differ");
  reduce(handle.stream, static_cast<Reduction>(reduction.name), of_a.at(a), blended(alpha, beta, of_c.at(c)),
         reduction.nans == CUDNN_PROPAGATE_NAN, needed == 0 ? nullptr : static_cast<uint32_t*>(indices));
}

void sum_for_bias(Handle& handle, const void* alpha, const TensorDescriptor& of_dy, const void* dy,
                  const void* beta, const TensorDescriptor& of_db, void* db) {
  reduce(handle.stream, Reduction::kSum, of_dy.at(dy), blended(alpha, beta, of_db.at(db)));
}

void run_softmax(CUstream stream, cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode, const Tensor& x,
                 const Tensor& dy, const Output& result) {
  require(static_cast<unsigned>(algorithm) <= CUDNN_SOFTMAX_LOG &&
              static_cast<unsigned>(mode) <= CUDNN_SOFTMAX_MODE_CHANNEL,
          "the algorithm or the mode is unknown");
  require_same_sizes({x, dy, result.tensor});
  const Lines<3> all = split_into_lines(axes_of<3>({x, result.tensor, dy}), [&](size_t axis) {
    return mode == CUDNN_SOFTMAX_MODE_CHANNEL ? axis == 1 : axis > 0;
  });
  with_arithmetic(x.type, [&]<class S>(S) {
    launch(stream, shape_of(all),
           Softmax<S>{all, x, dy, result.tensor, algorithm == CUDNN_SOFTMAX_LOG, S(result.alpha),
                      S(result.beta)});
  });
}

void softmax(Handle& handle, cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode, const void* alpha,
             const TensorDescriptor& of_x, const void* x, const void* beta, const TensorDescriptor& of_y,
             void* y) {
  run_softmax(handle.stream, algorithm, mode, of_x.at(x), {}, blended(alpha, beta, of_y.at(y)));
}

void softmax_backward(Handle& handle, cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode,
                      const void* alpha, const TensorDescriptor& of_y, const void* y,
                      const TensorDescriptor& of_dy, const void* dy, const void* beta,
                      const TensorDescriptor& of_dx, void* dx) {
  run_softmax(handle.stream, algorithm, mode, of_y.at(y), of_dy.at(dy), blended(alpha, beta, of_dx.at(dx)));
}

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnAddTensor, add_tensor);
TRANSOM_MATHS_EXPORT(cudnnTransformTensor, add_tensor);
TRANSOM_MATHS_EXPORT(cudnnSetTensor, set_tensor);
TRANSOM_MATHS_EXPORT(cudnnScaleTensor, scale_tensor);
TRANSOM_MATHS_EXPORT(cudnnCreateOpTensorDescriptor, create<OperatorDescriptor, cudnnOpTensorDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyOpTensorDescriptor,
                     destroy_if_any<OperatorDescriptor, cudnnOpTensorDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetOpTensorDescriptor, set_operator);
TRANSOM_MATHS_EXPORT(
    cudnnGetOpTensorDescriptor,
    get_fields<&OperatorDescriptor::name, &OperatorDescriptor::arithmetic, &OperatorDescriptor::nans>);
TRANSOM_MATHS_EXPORT(cudnnOpTensor, operate);

TRANSOM_MATHS_EXPORT(cudnnCreateActivationDescriptor,
                     create<ActivationDescriptor, cudnnActivationDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyActivationDescriptor,
                     destroy_if_any<ActivationDescriptor, cudnnActivationDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetActivationDescriptor, set_activation);
TRANSOM_MATHS_EXPORT(
    cudnnGetActivationDescriptor,
    get_fields<&ActivationDescriptor::mode, &ActivationDescriptor::nans, &ActivationDescriptor::coefficient>);
TRANSOM_MATHS_EXPORT(cudnnSetActivationDescriptorSwishBeta, set_field<&ActivationDescriptor::swish_beta>);
TRANSOM_MATHS_EXPORT(cudnnGetActivationDescriptorSwishBeta, get_field<&ActivationDescriptor::swish_beta>);
TRANSOM_MATHS_EXPORT(cudnnActivationForward, activate);
TRANSOM_MATHS_EXPORT(cudnnActivationBackward, activate_backward);

TRANSOM_MATHS_EXPORT(cudnnCreateReduceTensorDescriptor,
                     create<ReductionDescriptor, cudnnReduceTensorDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyReduceTensorDescriptor,
                     destroy_if_any<ReductionDescriptor, cudnnReduceTensorDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetReduceTensorDescriptor, set_reduction);
TRANSOM_MATHS_EXPORT(
    cudnnGetReduceTensorDescriptor,
    get_fields<&ReductionDescriptor::name, &ReductionDescriptor::arithmetic, &ReductionDescriptor::nans,
               &ReductionDescriptor::indices, &ReductionDescriptor::index_type>);
TRANSOM_MATHS_EXPORT(cudnnGetReductionIndicesSize, get_index_bytes);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetReductionWorkspaceSize);
TRANSOM_MATHS_EXPORT(cudnnReduceTensor, reduce_tensor);
TRANSOM_MATHS_EXPORT(cudnnConvolutionBackwardBias, sum_for_bias);
TRANSOM_MATHS_EXPORT(cudnnSoftmaxForward, softmax);
TRANSOM_MATHS_EXPORT(cudnnSoftmaxBackward, softmax_backward);

}  // namespace transom::cudnn
