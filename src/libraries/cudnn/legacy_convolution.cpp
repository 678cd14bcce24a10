// The legacy interface's convolutions. Every algorithm is the same one, which is deterministic.
#include "libraries/common/fields.h"
#include "libraries/cudnn/convolution.h"

namespace transom::cudnn {
namespace {

struct ConvolutionDescriptor : Object {
  Window window;
  cudnnDataType_t arithmetic{};
  cudnnMathType_t math{};
  cudnnReorderType_t reordering{};
  int groups = 1;
};

using Of = const TensorDescriptor&;
using How = const ConvolutionDescriptor&;
using Computed = Convolution::Result;

void set_convolution(ConvolutionDescriptor& made, int rank, const int* paddings, const int* steps,
                     const int* dilations, cudnnConvolutionMode_t mode, cudnnDataType_t arithmetic) {
  require(rank > 0 && rank <= kMaxRank - 2 && paddings != nullptr && steps != nullptr && dilations != nullptr,
          "the rank is out of range, or an array is null");
  for (int axis = 0; axis < rank; ++axis)
    require(paddings[axis] >= 0 && steps[axis] > 0 && dilations[axis] > 0,
            "a padding is negative, or a stride or a dilation is not positive");
  const Sizes padding(paddings, paddings + rank);
  made.window = {
      padding, padding, {steps, steps + rank}, {dilations, dilations + rank}, mode == CUDNN_CONVOLUTION};
  made.arithmetic = arithmetic;
}

void set_convolution_2d(ConvolutionDescriptor& made, int pad_h, int pad_w, int step_h, int step_w,
                        int dilation_h, int dilation_w, cudnnConvolutionMode_t mode,
                        cudnnDataType_t arithmetic) {
  set_convolution(made, 2, std::array{pad_h, pad_w}.data(), std::array{step_h, step_w}.data(),
                  std::array{dilation_h, dilation_w}.data(), mode, arithmetic);
}

void get_convolution(How how, int wanted, int* rank, int* paddings, int* steps, int* dilations,
                     cudnnConvolutionMode_t* mode, cudnnDataType_t* arithmetic) {
  const Window& window = how.window;
  const size_t count = std::clamp<int>(wanted, 0, window.steps.size());
  std::copy_n(window.before.begin(), count, &deref(paddings));
  std::copy_n(window.steps.begin(), count, &deref(steps));
  std::copy_n(window.dilations.begin(), count, &deref(dilations));
  set_if_wanted(rank, window.steps.size());
  set_if_wanted(mode, window.is_flipped ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION);
  set_if_wanted(arithmetic, how.arithmetic);
}

void get_convolution_2d(How how, int* pad_h, int* pad_w, int* step_h, int* step_w, int* dilation_h,
                        int* dilation_w, cudnnConvolutionMode_t* mode, cudnnDataType_t* arithmetic) {
  require(how.window.steps.size() == 2, "the convolution does not have 2 dimensions");
  get_convolution(how, 1, nullptr, pad_h, step_h, dilation_h, mode, arithmetic);
  std::tie(deref(pad_w), deref(step_w), deref(dilation_w)) =
      std::tie(how.window.before[1], how.window.steps[1], how.window.dilations[1]);
}

void get_convolved_sizes(How how, Of x, Of w, int rank, int* sizes) {
  give_sizes(how.window.output_sizes(x.shape(), w.shape()), rank, sizes);
}

void get_convolved_sizes_2d(How how, Of x, Of filter, int* n, int* c, int* h, int* w) {
  give_four_sizes(how.window.output_sizes(x.shape(), filter.shape()), n, c, h, w);
}

// Each function takes its two inputs, and then its result.
template <Computed kResult>
Convolution checked(How how, const Tensor& first, const Tensor& second, const Tensor& result) {
  Convolution made = kResult == Computed::kY   ? Convolution{kResult, how.window, first, second, result}
                     : kResult == Computed::kX ? Convolution{kResult, how.window, result, first, second}
                                               : Convolution{kResult, how.window, first, result, second};
  made.check();
  require(made.groups() == how.groups, "the channels are not those of the group count");
  return made;
}

void add_unless_zero(Convolution& convolution, const void* factor, Of addend, const void* data) {
  if (const double value = factor_for(convolution.x, factor); value != 0)
    convolution.addends.push_back({addend.at(data), value});
}

template <Computed kResult>
void convolve(Handle& handle, const void* alpha, Of of_first, const void* first, Of of_second,
              const void* second, How how, int /*algorithm*/, void* /*workspace*/, size_t /*workspace_bytes*/,
              const void* beta, Of of_result, void* result) {
  Convolution convolution =
      checked<kResult>(how, of_first.at(first), of_second.at(second), of_result.at(result));
  convolution.alpha = factor_for(convolution.x, alpha);
  add_unless_zero(convolution, beta, of_result, result);
  convolution.run(handle.stream);
}

void convolve_and_activate(Handle& handle, const void* alpha, Of of_x, const void* x, Of of_w, const void* w,
                           How how, int /*algorithm*/, void* /*workspace*/, size_t /*workspace_bytes*/,
                           const void* z_factor, Of of_z, const void* z, Of of_bias, const void* bias,
                           const ActivationDescriptor& activation, Of of_y, void* y) {
  Convolution convolution = checked<Computed::kY>(how, of_x.at(x), of_w.at(w), of_y.at(y));
  convolution.alpha = factor_for(convolution.x, alpha);
  add_unless_zero(convolution, z_factor, of_z, z);
  convolution.addends.push_back({of_bias.at(bias)});
  convolution.has_relu = activation.mode == CUDNN_ACTIVATION_RELU;
  convolution.run(handle.stream);
  if (!convolution.has_relu && activation.mode != CUDNN_ACTIVATION_IDENTITY)
    pointwise(handle.stream, activation.function(), {Term{convolution.y}}, {convolution.y});
}

// Nothing is timed, since there is nothing to choose. Some programs insist on a list of every algorithm.
template <Computed kResult, class Choice, int kAlgorithms>
struct Choosing {
  static void count(Handle& /*handle*/, int* count) { out(count).set(kAlgorithms); }

  static void list(Handle& /*handle*/, Of first, Of second, How how, Of result, int wanted, int* count,
                   Choice* choices) {
    constexpr int kUsual = 1;  // The deterministic one in each of the three lists.
    require(wanted > 0 && choices != nullptr, "no algorithm is asked for");
    checked<kResult>(how, first.shape(), second.shape(), result.shape());
    out(count).set(std::min(wanted, kAlgorithms));
    for (int index = 0; index < *count; ++index) {
      choices[index] = {.algo = static_cast<decltype(Choice::algo)>(index < 2 ? index ^ kUsual : index),
                        .status = CUDNN_STATUS_SUCCESS,
                        .determinism = CUDNN_DETERMINISTIC,
                        .mathType = how.math};
    }
  }

  static void list_with_data(Handle& handle, Of first, const void* /*first_data*/, Of second,
                             const void* /*second_data*/, How how, Of result, void* /*result_data*/,
                             int wanted, int* count, Choice* choices, void* /*workspace*/,
                             size_t /*workspace_bytes*/) {
    list(handle, first, second, how, result, wanted, count, choices);
  }
};

using ForY = Choosing<Computed::kY, cudnnConvolutionFwdAlgoPerf_t, CUDNN_CONVOLUTION_FWD_ALGO_COUNT>;
using ForX = Choosing<Computed::kX, cudnnConvolutionBwdDataAlgoPerf_t, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT>;
using ForW =
    Choosing<Computed::kW, cudnnConvolutionBwdFilterAlgoPerf_t, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT>;

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnCreateConvolutionDescriptor,
                     create<ConvolutionDescriptor, cudnnConvolutionDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyConvolutionDescriptor,
                     destroy_if_any<ConvolutionDescriptor, cudnnConvolutionDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetConvolutionNdDescriptor, set_convolution);
TRANSOM_MATHS_EXPORT(cudnnSetConvolution2dDescriptor, set_convolution_2d);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionNdDescriptor, get_convolution);
TRANSOM_MATHS_EXPORT(cudnnGetConvolution2dDescriptor, get_convolution_2d);
TRANSOM_MATHS_EXPORT(cudnnSetConvolutionMathType, set_choice<&ConvolutionDescriptor::math, CUDNN_FMA_MATH>);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionMathType, get_field<&ConvolutionDescriptor::math>);
TRANSOM_MATHS_EXPORT(cudnnSetConvolutionGroupCount, set_choice<&ConvolutionDescriptor::groups, INT32_MAX>);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionGroupCount, get_field<&ConvolutionDescriptor::groups>);
TRANSOM_MATHS_EXPORT(cudnnSetConvolutionReorderType,
                     set_choice<&ConvolutionDescriptor::reordering, CUDNN_NO_REORDER>);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionReorderType, get_field<&ConvolutionDescriptor::reordering>);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionNdForwardOutputDim, get_convolved_sizes);
TRANSOM_MATHS_EXPORT(cudnnGetConvolution2dForwardOutputDim, get_convolved_sizes_2d);

TRANSOM_MATHS_EXPORT(cudnnConvolutionForward, convolve<Computed::kY>);
TRANSOM_MATHS_EXPORT(cudnnConvolutionBiasActivationForward, convolve_and_activate);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionForwardAlgorithmMaxCount, ForY::count);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionForwardAlgorithm_v7, ForY::list);
TRANSOM_MATHS_EXPORT(cudnnFindConvolutionForwardAlgorithm, ForY::list);
TRANSOM_MATHS_EXPORT(cudnnFindConvolutionForwardAlgorithmEx, ForY::list_with_data);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetConvolutionForwardWorkspaceSize);
TRANSOM_MATHS_EXPORT(cudnnConvolutionBackwardData, convolve<Computed::kX>);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionBackwardDataAlgorithmMaxCount, ForX::count);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionBackwardDataAlgorithm_v7, ForX::list);
TRANSOM_MATHS_EXPORT(cudnnFindConvolutionBackwardDataAlgorithm, ForX::list);
TRANSOM_MATHS_EXPORT(cudnnFindConvolutionBackwardDataAlgorithmEx, ForX::list_with_data);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetConvolutionBackwardDataWorkspaceSize);
TRANSOM_MATHS_EXPORT(cudnnConvolutionBackwardFilter, convolve<Computed::kW>);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionBackwardFilterAlgorithmMaxCount, ForW::count);
TRANSOM_MATHS_EXPORT(cudnnGetConvolutionBackwardFilterAlgorithm_v7, ForW::list);
TRANSOM_MATHS_EXPORT(cudnnFindConvolutionBackwardFilterAlgorithm, ForW::list);
TRANSOM_MATHS_EXPORT(cudnnFindConvolutionBackwardFilterAlgorithmEx, ForW::list_with_data);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetConvolutionBackwardFilterWorkspaceSize);

}  // namespace transom::cudnn
