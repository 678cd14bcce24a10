// The kernels in which a thread computes one element. Each ends with result = alpha value + beta result.
#pragma once
#include "libraries/cudnn/walk.h"

namespace transom::cudnn {

// clang-format off
enum class Operator : uint8_t {
  kIdentity, kAdd, kAddSquare, kSubtract, kMultiply, kDivide, kMinimum, kMaximum,
  kMagnitude, kNegate, kComplement, kReciprocal, kRoot, kInverseRoot, kExp, kLog, kCeiling, kFloor,
  kRelu, kTanh, kSigmoid, kElu, kSwish, kSoftplus, kGelu, kGeluByTanh,
  // These take the gradient, the activation's output, and its input.
  kReluGradient, kTanhGradient, kSigmoidGradient, kEluGradient, kSwishGradient,
};
// clang-format on

template <class S>
struct Function {
  Operator name = Operator::kIdentity;
  S shape = 0;  // ReLU's slope below its lower bound, ELU's alpha, or the beta of swish and softplus.
  S lower = 0, upper = __builtin_huge_val();
  bool keeps_nans = true;  // In minima, maxima and ReLU.

  template <class Other>
  constexpr explicit operator Function<Other>() const {
    return {name, Other(shape), Other(lower), Other(upper), keeps_nans};
  }
};

// An input without data is 1.
template <class S>
struct Pointwise {
  Walk<4> walk;
  Data result, inputs[3];
  S factors[3], alpha, beta;
  Function<S> function;
  TRANSOM_DEVICE void run() const;
};

// The state is a seed and a count of the numbers used. The mask gets 0 or 1.
struct DrawMask {
  const uint64_t* state;
  uint8_t* mask;
  int64_t count;
  float probability;
  TRANSOM_DEVICE void run() const;
};

struct AdvanceState {
  uint64_t* state;
  uint64_t count;
  TRANSOM_DEVICE void run() const;
};

// Numbers from the host, in a form that a graph can keep.
struct Upload {
  static constexpr int kCapacity = 960;
  int32_t* to;
  int count;
  int32_t values[kCapacity];
  TRANSOM_DEVICE void run() const;
};

// The walk is over y, or for the gradient over dx. It follows three coordinates, which the offsets of the
// tensors on the other side leave out.
template <class S>
struct Pooling {
  enum { kResult, kX, kDy, kCoordinates };
  struct Axis {
    int window = 1, padding = 0, step = 1, inputs = 1, outputs = 1, x_stride = 0, dy_stride = 0;
  };
  Walk<6> walk;
  Axis axes[3];
  Data x, dy, result;
  bool takes_maximum, counts_padding, keeps_nans;
  S alpha, beta;
  TRANSOM_DEVICE void run() const;
};

// y = x (offset + weight × the sum of the squares in a window of channels)^-power; or, given dy, its
// gradient.
template <class S>
struct ResponseNorm {
  enum { kResult, kX, kDy, kChannel };
  Walk<4> walk;
  Data x, dy, result;
  int channels, window, x_stride, dy_stride;
  S offset, weight, power, alpha, beta;
  TRANSOM_DEVICE void run() const;
};

// Between a 2 by 3 matrix for each image and its packed grid of points. The gradient has a block for each.
template <class S>
struct AffineGrid {
  Data matrices, grid;
  int images, height, width;
  bool is_gradient;
  TRANSOM_DEVICE void run() const;
};

// Bilinear, with -1 and 1 at the centres of the corner pixels, and zero outside. The walk is over the grid.
template <class S>
struct Sampling {
  enum { kY, kX, kGrid, kSums };
  Walk<4> walk;
  Data x, grid, y;
  int channels, height, width, y_stride, x_strides[3];
  S alpha, beta;
  // With these, y is the gradient. x's is added to the packed `sums`, and the grid's is blended.
  S* sums = nullptr;
  Data grid_gradient;
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cudnn
