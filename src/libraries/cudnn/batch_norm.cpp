// Batch normalisation, in the legacy interface's two spellings.
#include "libraries/cudnn/operations.h"

namespace transom::cudnn {
namespace {

// The kernel's arguments, before the type of its arithmetic is known.
struct Normalization {
  Tensor parameters, x, y, z, dy, dx;
  bool has_relu = false;
  const void *scale, *bias, *running_mean, *running_variance, *mean, *inverse_deviation, *scale_gradient,
      *bias_gradient;
  double epsilon, momentum;
  const void *alpha, *beta, *parameter_alpha, *parameter_beta;

  enum class Kind { kInference, kTraining, kGradient };

  template <class S>
  void run_in(CUstream stream, Kind kind) const {
    constexpr uint32_t kEnoughBlocks = 512, kMaxParts = 64, kLeastPerThread = 8;
    const Lines<6> all = split_into_lines(axes_of<6>({x, y, z, dy, dx, parameters}), [&](size_t axis) {
      return axis >= parameters.rank() || parameters.sizes[axis] == 1;
    });
    const uint32_t parts = std::clamp(
        std::min(kEnoughBlocks / shape_of(all).grid.x, (all.along.size >> all.team_shift) / kLeastPerThread),
        1U, kMaxParts);
    const Scratch moments(stream,
                          kind == Kind::kInference ? 0 : size_t{all.lines.size} * parts * sizeof(Moments<S>));
    const auto data = [&](const void* start) { return Data{start, parameters.type}; };
    const auto factor = [&](const void* pointer) {
      return S(kind == Kind::kGradient ? factor_for(x, pointer) : 0);
    };
    BatchNorm<S> kernel{all,
                        Pass::kInfer,
                        moments.as<Moments<S>>(),
                        x,
                        y,
                        z,
                        dy,
                        dx,
                        has_relu,
                        data(scale),
                        data(bias),
                        data(running_mean),
                        data(running_variance),
                        data(mean),
                        data(inverse_deviation),
                        data(scale_gradient),
                        data(bias_gradient),
                        S(epsilon),
                        S(momentum),
                        S(factor_for(x, alpha)),
                        S(factor_for(x, beta)),
                        factor(parameter_alpha),
                        factor(parameter_beta)};
    const auto run = [&](std::initializer_list<Pass> passes) {
      for (const Pass pass : passes) {
        kernel.pass = pass;
        launch(stream, shape_of(all, parts), kernel);
      }
    };
    if (kind == Kind::kInference) return run({Pass::kInfer});
    if (kind == Kind::kTraining) return run({Pass::kMeasure, Pass::kTrain});
    const Scratch statistics(stream, mean == nullptr ? 2 * parameters.span() * sizeof(S) : 0);
    if (mean == nullptr) {
      kernel.mean = {statistics.as<S>(), maths::element_of<S>()};
      kernel.inverse_deviation = {statistics.as<S>() + parameters.span(), maths::element_of<S>()};
      kernel.y = {};
      run({Pass::kMeasure, Pass::kTrain});
      kernel.y = y;
    }
    run({Pass::kMeasureGradient, Pass::kGradient});
  }

  void run(const Handle& handle, Kind kind) const {
    require_same_sizes({x, y, z, dy, dx});
    require(epsilon >= CUDNN_BN_MIN_EPSILON, "epsilon is negative");
    require(scale != nullptr && (kind == Kind::kGradient || bias != nullptr),
            "the scale or the bias is null");
    require((mean == nullptr) == (inverse_deviation == nullptr) &&
                (running_mean == nullptr) == (running_variance == nullptr),
            "a mean is given without its variance, or a variance without its mean");
    require(kind != Kind::kInference || running_mean != nullptr, "the estimated mean is null");
    require(kind != Kind::kGradient || !has_relu || y.start != nullptr, "the activation's gradient needs y");
    with_arithmetic(x.type, [&]<class S>(S) { run_in<S>(handle.stream, kind); });
  }

  // cudnnNormOps_t has the same numbers.
  void add_operations(int operations, cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t of_z,
                      const void* z_data) {
    if (operations == CUDNN_BATCHNORM_OPS_BN) return;
    const cudnnActivationMode_t mode = find<ActivationDescriptor>(activation).mode;
    has_relu = mode == CUDNN_ACTIVATION_RELU;
    require_supported(has_relu || mode == CUDNN_ACTIVATION_IDENTITY,
                      "as in cuDNN, the activation must be ReLU");
    if (operations == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) z = find<TensorDescriptor>(of_z).at(z_data);
  }
};

using Described = const TensorDescriptor&;

// The modes only say which sizes of the parameters are 1, and their descriptor says that too.
void derive_parameters(TensorDescriptor& derived, Described of_x, int mode) {
  Sizes sizes = of_x.shape().sizes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (axis == 0 || (axis > 1 && mode != CUDNN_BATCHNORM_PER_ACTIVATION)) sizes[axis] = 1;
  }
  const cudnnDataType_t type = of_x.type == CUDNN_DATA_DOUBLE ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
  derived.set(type, Tensor::packed(element_of(type), sizes));
}

void infer_norm(Handle& handle, int /*mode*/, int operations, int /*algorithm*/, const void* alpha,
                const void* beta, Described of_x, const void* x, Described of_parameters, const void* scale,
                const void* bias, Described /*of_statistics*/, const void* mean, const void* variance,
                cudnnTensorDescriptor_t of_z, const void* z, cudnnActivationDescriptor_t activation,
                Described of_y, void* y, double epsilon, int groups) {
  require_supported(groups == 1, "as in cuDNN, there must be one group");
  Normalization call{.parameters = of_parameters.shape(),
                     .x = of_x.at(x),
                     .y = of_y.at(y),
                     .scale = scale,
                     .bias = bias,
                     .running_mean = mean,
                     .running_variance = variance,
                     .epsilon = epsilon,
                     .alpha = alpha,
                     .beta = beta};
  call.add_operations(operations, activation, of_z, z);
  call.run(handle, Normalization::Kind::kInference);
}

void infer(Handle& handle, int mode, const void* alpha, const void* beta, Described of_x, const void* x,
           Described of_y, void* y, Described of_parameters, const void* scale, const void* bias,
           const void* mean, const void* variance, double epsilon) {
  infer_norm(handle, mode, CUDNN_BATCHNORM_OPS_BN, 0, alpha, beta, of_x, x, of_parameters, scale, bias,
             of_parameters, mean, variance, nullptr, nullptr, nullptr, of_y, y, epsilon, 1);
}

void train_ex(Handle& handle, int /*mode*/, int operations, const void* alpha, const void* beta,
              Described of_x, const void* x, cudnnTensorDescriptor_t of_z, const void* z, Described of_y,
              void* y, Described of_parameters, const void* scale, const void* bias, double momentum,
              void* running_mean, void* running_variance, double epsilon, void* mean, void* inverse_deviation,
              cudnnActivationDescriptor_t activation, void* /*workspace*/, size_t /*workspace_bytes*/,
              void* /*reserve*/, size_t /*reserve_bytes*/) {
  Normalization call{.parameters = of_parameters.shape(),
                     .x = of_x.at(x),
                     .y = of_y.at(y),
                     .scale = scale,
                     .bias = bias,
                     .running_mean = running_mean,
                     .running_variance = running_variance,
                     .mean = mean,
                     .inverse_deviation = inverse_deviation,
                     .epsilon = epsilon,
                     .momentum = momentum,
                     .alpha = alpha,
                     .beta = beta};
  call.add_operations(operations, activation, of_z, z);
  call.run(handle, Normalization::Kind::kTraining);
}

void train(Handle& handle, int mode, const void* alpha, const void* beta, Described of_x, const void* x,
           Described of_y, void* y, Described of_parameters, const void* scale, const void* bias,
           double momentum, void* running_mean, void* running_variance, double epsilon, void* mean,
           void* inverse_deviation) {
  train_ex(handle, mode, CUDNN_BATCHNORM_OPS_BN, alpha, beta, of_x, x, nullptr, nullptr, of_y, y,
           of_parameters, scale, bias, momentum, running_mean, running_variance, epsilon, mean,
           inverse_deviation, nullptr, nullptr, 0, nullptr, 0);
}

void train_norm(Handle& handle, int mode, int operations, int /*algorithm*/, const void* alpha,
                const void* beta, Described of_x, const void* x, Described of_parameters, const void* scale,
                const void* bias, double momentum, Described /*of_statistics*/, void* running_mean,
                void* running_variance, double epsilon, void* mean, void* inverse_deviation,
                cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t of_z, const void* z,
                Described of_y, void* y, void* /*workspace*/, size_t /*workspace_bytes*/, void* /*reserve*/,
                size_t /*reserve_bytes*/, int groups) {
  require_supported(groups == 1, "as in cuDNN, there must be one group");
  train_ex(handle, mode, operations, alpha, beta, of_x, x, of_z, z, of_y, y, of_parameters, scale, bias,
           momentum, running_mean, running_variance, epsilon, mean, inverse_deviation, activation, nullptr, 0,
           nullptr, 0);
}

void backward_ex(Handle& handle, int /*mode*/, int operations, const void* alpha, const void* beta,
                 const void* parameter_alpha, const void* parameter_beta, Described of_x, const void* x,
                 cudnnTensorDescriptor_t of_y, const void* y, Described of_dy, const void* dy,
                 cudnnTensorDescriptor_t of_dz, void* dz, Described of_dx, void* dx, Described of_parameters,
                 const void* scale, const void* /*bias*/, void* scale_gradient, void* bias_gradient,
                 double epsilon, const void* mean, const void* inverse_deviation,
                 cudnnActivationDescriptor_t activation, void* /*workspace*/, size_t /*workspace_bytes*/,
                 void* /*reserve*/, size_t /*reserve_bytes*/) {
  Normalization call{.parameters = of_parameters.shape(),
                     .x = of_x.at(x),
                     .dy = of_dy.at(dy),
                     .dx = of_dx.at(dx),
                     .scale = scale,
                     .mean = mean,
                     .inverse_deviation = inverse_deviation,
                     .scale_gradient = scale_gradient,
                     .bias_gradient = bias_gradient,
                     .epsilon = epsilon,
                     .alpha = alpha,
                     .beta = beta,
                     .parameter_alpha = parameter_alpha,
                     .parameter_beta = parameter_beta};
  call.add_operations(operations, activation, of_dz, dz);
  if (call.has_relu) call.y = optional_tensor(of_y, y);
  call.run(handle, Normalization::Kind::kGradient);
}

void backward(Handle& handle, int mode, const void* alpha, const void* beta, const void* parameter_alpha,
              const void* parameter_beta, Described of_x, const void* x, Described of_dy, const void* dy,
              Described of_dx, void* dx, Described of_parameters, const void* scale, void* scale_gradient,
              void* bias_gradient, double epsilon, const void* mean, const void* inverse_deviation) {
  backward_ex(handle, mode, CUDNN_BATCHNORM_OPS_BN, alpha, beta, parameter_alpha, parameter_beta, of_x, x,
              nullptr, nullptr, of_dy, dy, nullptr, nullptr, of_dx, dx, of_parameters, scale, nullptr,
              scale_gradient, bias_gradient, epsilon, mean, inverse_deviation, nullptr, nullptr, 0, nullptr,
              0);
}

void backward_norm(Handle& handle, int mode, int operations, int /*algorithm*/, const void* alpha,
                   const void* beta, const void* parameter_alpha, const void* parameter_beta, Described of_x,
                   const void* x, cudnnTensorDescriptor_t of_y, const void* y, Described of_dy,
                   const void* dy, cudnnTensorDescriptor_t of_dz, void* dz, Described of_dx, void* dx,
                   Described of_parameters, const void* scale, const void* bias, void* scale_gradient,
                   void* bias_gradient, double epsilon, Described /*of_statistics*/, const void* mean,
                   const void* inverse_deviation, cudnnActivationDescriptor_t activation, void* /*workspace*/,
                   size_t /*workspace_bytes*/, void* /*reserve*/, size_t /*reserve_bytes*/, int groups) {
  require_supported(groups == 1, "as in cuDNN, there must be one group");
  backward_ex(handle, mode, operations, alpha, beta, parameter_alpha, parameter_beta, of_x, x, of_y, y, of_dy,
              dy, of_dz, dz, of_dx, dx, of_parameters, scale, bias, scale_gradient, bias_gradient, epsilon,
              mean, inverse_deviation, activation, nullptr, 0, nullptr, 0);
}

void derive_norm(TensorDescriptor& parameters, TensorDescriptor& statistics, Described of_x, int mode,
                 int /*groups*/) {
  derive_parameters(parameters, of_x, mode);
  derive_parameters(statistics, of_x, mode);
}

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnDeriveBNTensorDescriptor, derive_parameters);
TRANSOM_MATHS_EXPORT(cudnnBatchNormalizationForwardInference, infer);
TRANSOM_MATHS_EXPORT(cudnnBatchNormalizationForwardTraining, train);
TRANSOM_MATHS_EXPORT(cudnnBatchNormalizationForwardTrainingEx, train_ex);
TRANSOM_MATHS_EXPORT(cudnnBatchNormalizationBackward, backward);
TRANSOM_MATHS_EXPORT(cudnnBatchNormalizationBackwardEx, backward_ex);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetBatchNormalizationBackwardExWorkspaceSize);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetBatchNormalizationTrainingExReserveSpaceSize);
TRANSOM_MATHS_EXPORT(cudnnDeriveNormTensorDescriptor, derive_norm);
TRANSOM_MATHS_EXPORT(cudnnNormalizationForwardInference, infer_norm);
TRANSOM_MATHS_EXPORT(cudnnNormalizationForwardTraining, train_norm);
TRANSOM_MATHS_EXPORT(cudnnNormalizationBackward, backward_norm);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetNormalizationForwardTrainingWorkspaceSize);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetNormalizationBackwardWorkspaceSize);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetNormalizationTrainingReserveSpaceSize);

}  // namespace transom::cudnn
