// The loss of connectionist temporal classification.
#include <numeric>

#include "libraries/common/fields.h"
#include "libraries/cudnn/operations.h"
#include "libraries/cudnn/sequence_kernels.h"

namespace transom::cudnn {
namespace {

struct CtcDescriptor : Object {
  cudnnDataType_t arithmetic{};
  cudnnLossNormalizationMode_t normalization{};
  cudnnNanPropagation_t nans{};
  cudnnCTCGradMode_t impossible{};
  int max_labels = 256;
};

void set_ctc_v9(CtcDescriptor& made, cudnnDataType_t arithmetic, cudnnLossNormalizationMode_t normalization,
                cudnnCTCGradMode_t impossible, int max_labels) {
  require(max_labels >= 0 && max_labels < 1 << 20, "the longest label's length is negative or too large");
  made.arithmetic = arithmetic, made.normalization = normalization, made.impossible = impossible,
  made.max_labels = max_labels;
}

void set_ctc_v8(CtcDescriptor& made, cudnnDataType_t arithmetic, cudnnLossNormalizationMode_t normalization,
                cudnnNanPropagation_t nans, int max_labels) {
  made.nans = nans;
  set_ctc_v9(made, arithmetic, normalization, CUDNN_CTC_ZERO_OOB_GRADIENTS, max_labels);
}

void set_ctc_ex(CtcDescriptor& made, cudnnDataType_t arithmetic, cudnnLossNormalizationMode_t normalization,
                cudnnNanPropagation_t nans) {
  set_ctc_v8(made, arithmetic, normalization, nans, CtcDescriptor().max_labels);
}

void set_ctc(CtcDescriptor& made, cudnnDataType_t arithmetic) {
  set_ctc_ex(made, arithmetic, CUDNN_LOSS_NORMALIZATION_NONE, {});
}

// The three arrays are on the device.
void run_ctc(CUstream stream, const CtcDescriptor& loss, int max_labels, const Tensor& inputs,
             const int* labels, const int* label_lengths, const int* input_lengths, void* costs,
             const Tensor& gradients) {
  require(inputs.rank() == 3 && costs != nullptr && label_lengths != nullptr && input_lengths != nullptr,
          "the input does not have 3 dimensions, or an array is null");
  require_same_sizes({inputs, gradients});
  require_supported(inputs.type == Element::kF32 && gradients.type == inputs.type,
                    "as in cuDNN, CTC takes floats");
  CtcLoss kernel{.inputs = static_cast<const float*>(inputs.start),
                 .costs = static_cast<float*>(costs),
                 .gradients = static_cast<float*>(const_cast<void*>(gradients.start)),
                 .steps = int(inputs.sizes[0]),
                 .classes = int(inputs.sizes[2]),
                 .labels = labels,
                 .label_lengths = label_lengths,
                 .input_lengths = input_lengths,
                 .max_states = 2 * max_labels + 1,
                 .takes_softmax = loss.normalization == CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                 .zeroes_impossible = loss.impossible == CUDNN_CTC_ZERO_OOB_GRADIENTS};
  std::ranges::copy(inputs.strides, kernel.strides);
  std::ranges::copy(gradients.strides, kernel.gradient_strides);
  const Scratch paths(stream, saturating_product(inputs.sizes[1] * sizeof(float),
                                                 kernel.steps + (kernel.steps + 2L) * kernel.max_states));
  kernel.paths = paths.as<float>();
  launch(stream, {{static_cast<unsigned>(inputs.sizes[1])}}, kernel);
}

void ctc_on_device(Handle& handle, cudnnCTCLossAlgo_t /*algorithm*/, const CtcDescriptor& loss,
                   const TensorDescriptor& of_inputs, const void* inputs, const int* labels,
                   const int* label_lengths, const int* input_lengths, void* costs,
                   cudnnTensorDescriptor_t of_gradients, void* gradients, size_t /*workspace_bytes*/,
                   void* /*workspace*/) {
  run_ctc(handle.stream, loss, loss.max_labels, of_inputs.at(inputs), labels, label_lengths, input_lengths,
          costs, optional_tensor(of_gradients, gradients));
}

void ctc_from_host(Handle& handle, const TensorDescriptor& of_inputs, const void* inputs, const int* labels,
                   const int* label_lengths, const int* input_lengths, void* costs,
                   cudnnTensorDescriptor_t of_gradients, void* gradients, cudnnCTCLossAlgo_t /*algorithm*/,
                   const CtcDescriptor& loss, void* /*workspace*/, size_t /*workspace_bytes*/) {
  require(of_inputs.shape().rank() == 3, "the input does not have 3 dimensions");
  const size_t batch = of_inputs.shape().sizes[1];
  std::vector<int32_t> numbers(&deref(label_lengths), label_lengths + batch);
  const auto [shortest, longest] = std::ranges::minmax(numbers);
  const size_t label_count = std::accumulate(numbers.begin(), numbers.end(), size_t{0});
  require(shortest >= 0 && (label_count == 0 || labels != nullptr),
          "a label's length is negative, or the labels are null");
  numbers.insert(numbers.end(), &deref(input_lengths), input_lengths + batch);
  numbers.insert(numbers.end(), labels, labels + label_count);
  const Scratch copy(handle.stream, numbers.size() * sizeof(int32_t));
  int32_t* const first = copy.as<int32_t>();
  upload(handle.stream, first, numbers);
  run_ctc(handle.stream, loss, longest, of_inputs.at(inputs), first + 2 * batch, first, first + batch, costs,
          optional_tensor(of_gradients, gradients));
}

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnCreateCTCLossDescriptor, create<CtcDescriptor, cudnnCTCLossDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyCTCLossDescriptor, destroy_if_any<CtcDescriptor, cudnnCTCLossDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetCTCLossDescriptor, set_ctc);
TRANSOM_MATHS_EXPORT(cudnnSetCTCLossDescriptorEx, set_ctc_ex);
TRANSOM_MATHS_EXPORT(cudnnSetCTCLossDescriptor_v8, set_ctc_v8);
TRANSOM_MATHS_EXPORT(cudnnSetCTCLossDescriptor_v9, set_ctc_v9);
TRANSOM_MATHS_EXPORT(cudnnGetCTCLossDescriptor, get_fields<&CtcDescriptor::arithmetic>);
TRANSOM_MATHS_EXPORT(
    cudnnGetCTCLossDescriptorEx,
    get_fields<&CtcDescriptor::arithmetic, &CtcDescriptor::normalization, &CtcDescriptor::nans>);
TRANSOM_MATHS_EXPORT(cudnnGetCTCLossDescriptor_v8,
                     get_fields<&CtcDescriptor::arithmetic, &CtcDescriptor::normalization,
                                &CtcDescriptor::nans, &CtcDescriptor::max_labels>);
TRANSOM_MATHS_EXPORT(cudnnGetCTCLossDescriptor_v9,
                     get_fields<&CtcDescriptor::arithmetic, &CtcDescriptor::normalization,
                                &CtcDescriptor::impossible, &CtcDescriptor::max_labels>);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetCTCLossWorkspaceSize);
TRANSOM_CUDNN_NO_WORKSPACE(cudnnGetCTCLossWorkspaceSize_v8);
TRANSOM_MATHS_EXPORT(cudnnCTCLoss, ctc_from_host);
TRANSOM_MATHS_EXPORT(cudnnCTCLoss_v8, ctc_on_device);

}  // namespace transom::cudnn
