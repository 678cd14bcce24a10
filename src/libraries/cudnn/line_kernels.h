// The kernels in which a team of threads works on a line.
#pragma once
#include "libraries/cudnn/walk.h"

namespace transom::cudnn {

// As cudnnReduceTensorOp_t numbers them.
enum class Reduction {
  kSum,
  kProduct,
  kMinimum,
  kMaximum,
  kGreatestMagnitude,
  kMean,
  kNorm1,
  kNorm2,
  kNonzeroProduct
};

template <class S>
struct Reduce {
  enum { kX, kResult, kIndex };  // Along a line, the last is the point's index; among lines, where that goes.
  Lines<3> all;
  Data x, result;
  uint32_t* indices;
  Reduction reduction;
  bool keeps_nans;
  S alpha, beta;
  TRANSOM_DEVICE void run() const;
};

// Given dy, x is the softmax, and the result is the gradient.
template <class S>
struct Softmax {
  enum { kX, kResult, kDy };
  Lines<3> all;
  Data x, dy, result;
  bool is_logarithm;
  S alpha, beta;
  TRANSOM_DEVICE void run() const;
};

// The mean and the sum of squared deviations; or, for the gradient, the sums of dy and of dy times the
// deviation.
template <class S>
struct Moments {
  S count, first, second;
};

enum class Pass { kMeasure, kTrain, kInfer, kMeasureGradient, kGradient };

// Several blocks share a line, so a launch that measures comes before each that uses the moments.
template <class S>
struct BatchNorm {
  enum { kX, kY, kZ, kDy, kDx, kParameter };
  Lines<6> all;
  Pass pass;
  Moments<S>* moments;
  // z is added before the activation. In the gradient it receives that sum's.
  Data x, y, z, dy, dx;
  bool has_relu;
  Data scale, bias, running_mean, running_variance, mean, inverse_deviation, scale_gradient, bias_gradient;
  S epsilon, momentum, alpha, beta, parameter_alpha, parameter_beta;
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cudnn
