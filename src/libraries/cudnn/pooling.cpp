// Operations over a sliding window: pooling, and local response normalisation.
#include "libraries/common/fields.h"
#include "libraries/cudnn/operations.h"

namespace transom::cudnn {
namespace {

struct PoolingDescriptor : Object {
  cudnnPoolingMode_t mode{};
  cudnnNanPropagation_t nans{};
  std::vector<int> windows, paddings, steps;

  Sizes output_sizes(const Tensor& x) const {
    require(x.rank() == windows.size() + 2, "the tensor's rank is not that of the pooling");
    Sizes sizes = x.sizes;
    for (size_t axis = 0; axis < windows.size(); ++axis)
      sizes[2 + axis] = 1 + (sizes[2 + axis] + 2 * int64_t{paddings[axis]} - windows[axis]) / steps[axis];
    return sizes;
  }
};

void set_pooling(PoolingDescriptor& made, cudnnPoolingMode_t mode, cudnnNanPropagation_t nans, int rank,
                 const int* windows, const int* paddings, const int* steps) {
  require(static_cast<unsigned>(mode) <= CUDNN_POOLING_MAX_DETERMINISTIC, "the mode is unknown");
  require(rank > 0 && windows != nullptr && paddings != nullptr && steps != nullptr,
          "the rank is not positive, or an array is null");
  require_supported(rank <= 3, "pooling has at most 3 dimensions");
  for (int axis = 0; axis < rank; ++axis)
    require(windows[axis] > 0 && paddings[axis] >= 0 && steps[axis] > 0,
            "a window or a stride is not positive, or a padding is negative");
  made.mode = mode, made.nans = nans;
  made.windows.assign(windows, windows + rank);
  made.paddings.assign(paddings, paddings + rank);
  made.steps.assign(steps, steps + rank);
}

void set_pooling_2d(PoolingDescriptor& made, cudnnPoolingMode_t mode, cudnnNanPropagation_t nans, int height,
                    int width, int pad_h, int pad_w, int step_h, int step_w) {
  set_pooling(made, mode, nans, 2, std::array{height, width}.data(), std::array{pad_h, pad_w}.data(),
              std::array{step_h, step_w}.data());
}

void get_pooling(const PoolingDescriptor& pooling, int wanted, cudnnPoolingMode_t* mode,
                 cudnnNanPropagation_t* nans, int* rank, int* windows, int* paddings, int* steps) {
  set_if_wanted(mode, pooling.mode);
  set_if_wanted(nans, pooling.nans);
  set_if_wanted(rank, pooling.windows.size());
  for (int axis = 0; axis < std::min<int>(wanted, pooling.windows.size()); ++axis) {
    (&deref(windows))[axis] = pooling.windows[axis];
    (&deref(paddings))[axis] = pooling.paddings[axis];
    (&deref(steps))[axis] = pooling.steps[axis];
  }
}

void get_pooling_2d(const PoolingDescriptor& pooling, cudnnPoolingMode_t* mode, cudnnNanPropagation_t* nans,
                    int* height, int* width, int* pad_h, int* pad_w, int* step_h, int* step_w) {
  require(pooling.windows.size() == 2, "the pooling does not have 2 dimensions");
  get_pooling(pooling, 1, mode, nans, nullptr, height, pad_h, step_h);
  out(width).set(pooling.windows[1]);
  out(pad_w).set(pooling.paddings[1]);
  out(step_w).set(pooling.steps[1]);
}

void get_pooled_sizes(const PoolingDescriptor& pooling, const TensorDescriptor& of_x, int rank, int* sizes) {
  give_sizes(pooling.output_sizes(of_x.shape()), rank, sizes);
}

void get_pooled_sizes_2d(const PoolingDescriptor& pooling, const TensorDescriptor& of_x, int* n, int* c,
                         int* h, int* w) {
  give_four_sizes(pooling.output_sizes(of_x.shape()), n, c, h, w);
}

// y may be larger or smaller than the descriptor implies, as when a framework rounds its size up.
void run_pooling(CUstream stream, const PoolingDescriptor& pooling, const Tensor& x, const Tensor& dy,
                 const Output& result) {
  const Tensor& y = dy.start != nullptr ? dy : result.tensor;
  const Sizes implied = pooling.output_sizes(x);
  require(y.rank() == x.rank() && y.sizes[0] == implied[0] && y.sizes[1] == implied[1],
          "the tensors' batches or channels differ");
  require_supported(std::max(x.span(), y.span()) <= INT32_MAX, "a tensor has 2^31 elements or more");
  with_arithmetic(x.type, [&]<class S>(S) {
    Pooling<S> kernel{
        .x = x,
        .dy = dy,
        .result = result.tensor,
        .takes_maximum = pooling.mode == CUDNN_POOLING_MAX || pooling.mode == CUDNN_POOLING_MAX_DETERMINISTIC,
        .counts_padding = pooling.mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
        .keeps_nans = pooling.nans == CUDNN_PROPAGATE_NAN,
        .alpha = S(result.alpha),
        .beta = S(result.beta)};
    Axes<6> axes = axes_of<6>({result.tensor});
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (axis < 2) {
        axes[axis].strides[kernel.kX] = x.strides[axis];
        axes[axis].strides[kernel.kDy] = y.strides[axis];
        continue;
      }
      const size_t own = axis - 2;
      axes[axis].strides[kernel.kCoordinates + own] = 1;
      kernel.axes[own] = {pooling.windows[own], pooling.paddings[own], pooling.steps[own],
                          int(x.sizes[axis]),   int(y.sizes[axis]),    int(x.strides[axis]),
                          int(y.strides[axis])};
    }
    kernel.walk = make_walk(axes);
    launch(stream, cover(kernel.walk.size), kernel);
  });
}

void pool(Handle& handle, const PoolingDescriptor& pooling, const void* alpha, const TensorDescriptor& of_x,
          const void* x, const void* beta, const TensorDescriptor& of_y, void* y) {
  run_pooling(handle.stream, pooling, of_x.at(x), {}, blended(alpha, beta, of_y.at(y)));
}

// An average's gradient needs neither x nor y.
void pool_backward(Handle& handle, const PoolingDescriptor& pooling, const void* alpha, const void* /*of_y*/,
                   const void* /*y*/, const TensorDescriptor& of_dy, const void* dy,
                   cudnnTensorDescriptor_t of_x, const void* x, const void* beta,
                   const TensorDescriptor& of_dx, void* dx) {
  const bool averages = pooling.mode != CUDNN_POOLING_MAX && pooling.mode != CUDNN_POOLING_MAX_DETERMINISTIC;
  const Tensor input = averages ? of_dx.shape() : find<TensorDescriptor>(of_x).at(x);
  require_same_sizes({input, of_dx.shape()});
  run_pooling(handle.stream, pooling, input, of_dy.at(dy), blended(alpha, beta, of_dx.at(dx)));
}

struct ResponseDescriptor : Object {
  unsigned window = 5;
  double weight = 1e-4, power = 0.75, offset = 2;
};

void set_response(ResponseDescriptor& made, unsigned window, double weight, double power, double offset) {
  require(window >= CUDNN_LRN_MIN_N && window <= CUDNN_LRN_MAX_N && power >= CUDNN_LRN_MIN_BETA &&
              offset >= CUDNN_LRN_MIN_K,
          "a parameter is outside cuDNN's limits");
  made.window = window, made.weight = weight, made.power = power, made.offset = offset;
}

void run_response(CUstream stream, const ResponseDescriptor& norm, const Tensor& x, const Tensor& dy,
                  const Output& result) {
  require_same_sizes({x, dy, result.tensor});
  require(x.rank() >= 2, "the tensor has no channels");
  Axes<4> axes = axes_of<4>({result.tensor, x, dy});
  axes[1].strides[ResponseNorm<float>::kChannel] = 1;
  const Walk<4> walk = make_walk(axes);
  with_arithmetic(x.type, [&]<class S>(S) {
    launch(stream, cover(walk.size),
           ResponseNorm<S>{walk, x, dy, result.tensor, int(x.sizes[1]), int(norm.window),
                           int(axes[1].strides[1]), int(axes[1].strides[2]), S(norm.offset),
                           S(norm.weight / norm.window), S(norm.power), S(result.alpha), S(result.beta)});
  });
}

void respond(Handle& handle, const ResponseDescriptor& norm, cudnnLRNMode_t /*mode*/, const void* alpha,
             const TensorDescriptor& of_x, const void* x, const void* beta, const TensorDescriptor& of_y,
             void* y) {
  run_response(handle.stream, norm, of_x.at(x), {}, blended(alpha, beta, of_y.at(y)));
}

void respond_backward(Handle& handle, const ResponseDescriptor& norm, cudnnLRNMode_t /*mode*/,
                      const void* alpha, const void* /*of_y*/, const void* /*y*/,
                      const TensorDescriptor& of_dy, const void* dy, const TensorDescriptor& of_x,
                      const void* x, const void* beta, const TensorDescriptor& of_dx, void* dx) {
  // A thread reads its neighbours' gradients, which must not have been overwritten.
  const Scratch room(handle.stream, dy == dx ? of_dy.shape().span() * size_of(of_dy.layout.type) : 0);
  if (dy == dx) assign(handle.stream, {of_dy.at(room.as<void>())}, {of_dy.at(dy)});
  run_response(handle.stream, norm, of_x.at(x), of_dy.at(dy == dx ? room.as<void>() : dy),
               blended(alpha, beta, of_dx.at(dx)));
}

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnCreatePoolingDescriptor, create<PoolingDescriptor, cudnnPoolingDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyPoolingDescriptor,
                     destroy_if_any<PoolingDescriptor, cudnnPoolingDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetPoolingNdDescriptor, set_pooling);
TRANSOM_MATHS_EXPORT(cudnnSetPooling2dDescriptor, set_pooling_2d);
TRANSOM_MATHS_EXPORT(cudnnGetPoolingNdDescriptor, get_pooling);
TRANSOM_MATHS_EXPORT(cudnnGetPooling2dDescriptor, get_pooling_2d);
TRANSOM_MATHS_EXPORT(cudnnGetPoolingNdForwardOutputDim, get_pooled_sizes);
TRANSOM_MATHS_EXPORT(cudnnGetPooling2dForwardOutputDim, get_pooled_sizes_2d);
TRANSOM_MATHS_EXPORT(cudnnPoolingForward, pool);
TRANSOM_MATHS_EXPORT(cudnnPoolingBackward, pool_backward);

TRANSOM_MATHS_EXPORT(cudnnCreateLRNDescriptor, create<ResponseDescriptor, cudnnLRNDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyLRNDescriptor, destroy_if_any<ResponseDescriptor, cudnnLRNDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetLRNDescriptor, set_response);
TRANSOM_MATHS_EXPORT(cudnnGetLRNDescriptor,
                     get_fields<&ResponseDescriptor::window, &ResponseDescriptor::weight,
                                &ResponseDescriptor::power, &ResponseDescriptor::offset>);
TRANSOM_MATHS_EXPORT(cudnnLRNCrossChannelForward, respond);
TRANSOM_MATHS_EXPORT(cudnnLRNCrossChannelBackward, respond_backward);

}  // namespace transom::cudnn
