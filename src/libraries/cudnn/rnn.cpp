// The entry points for recurrent networks.
#include "libraries/cudnn/rnn.h"

#include "libraries/common/fields.h"

namespace transom::cudnn {
namespace {

void set_network(Network& n, cudnnRNNAlgo_t algorithm, cudnnRNNMode_t cell, cudnnRNNBiasMode_t biases,
                 cudnnDirectionMode_t direction, cudnnRNNInputMode_t input_mode, cudnnDataType_t type,
                 cudnnDataType_t arithmetic, cudnnMathType_t math, int32_t input, int32_t hidden,
                 int32_t width, int32_t layers, cudnnDropoutDescriptor_t dropout, uint32_t flags) {
  require(
      static_cast<unsigned>(cell) <= CUDNN_GRU && static_cast<unsigned>(biases) <= CUDNN_RNN_SINGLE_REC_BIAS,
      "the cell or the biases are unknown");
  require(input > 0 && hidden > 0 && layers > 0 && width > 0 && width <= hidden, "a size is out of range");
  require(width == hidden || cell == CUDNN_LSTM, "only an LSTM has a projection");
  require_supported(input_mode == CUDNN_LINEAR_INPUT, "the first layer's product cannot be skipped");
  require_supported(size_of(element_of(type)) > 1 && type != CUDNN_DATA_INT32,
                    "the data type is not one of floating point");
  n.dropout = dropout == nullptr ? Dropout{} : static_cast<const Dropout&>(find<DropoutDescriptor>(dropout));
  n.algorithm = algorithm, n.cell = cell, n.biases = biases, n.direction = direction,
  n.input_mode = input_mode;
  n.type = type, n.arithmetic = arithmetic, n.math = math, n.dropout_handle = dropout, n.flags = flags;
  n.input = input, n.hidden = hidden, n.width = width, n.layers = layers;
}

void set_clipping(Network& n, cudnnRNNClipMode_t clipping, double lowest, double highest) {
  require(clipping == CUDNN_RNN_CLIP_NONE || lowest <= highest, "the bounds are in the wrong order");
  n.clipping = clipping, n.lowest = lowest, n.highest = highest;
}

void set_clipping_v8(Network& n, cudnnRNNClipMode_t clipping, cudnnNanPropagation_t nans, double lowest,
                     double highest) {
  set_clipping(n, clipping, lowest, highest);
  n.clipped_nans = nans;
}

// Every algorithm is the same one, which compiles nothing ahead.
void build_dynamic(Handle& /*handle*/, const Network& /*network*/, int batch) {
  require(batch > 0, "the batch is not positive");
}

void set_sequences(Sequences& s, cudnnDataType_t type, cudnnRNNDataLayout_t layout, int steps, int batch,
                   int width, const int* lengths, const void* fill) {
  require(static_cast<unsigned>(layout) <= CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED,
          "the layout is unknown");
  require(steps > 0 && batch > 0 && width > 0 && int64_t{steps} * batch <= INT32_MAX,
          "a size is out of range");
  const std::span given(&deref(lengths), batch);
  require(std::ranges::min(given) >= 0 && std::ranges::max(given) <= steps,
          "a sequence's length is out of range");
  require(layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED || std::ranges::is_sorted(given, std::greater()),
          "packed sequences must have the longest first");
  s.fill.assign(static_cast<const char*>(fill), fill == nullptr ? 0 : size_of(element_of(type)));
  s.type = type, s.layout = layout, s.steps = steps, s.batch = batch, s.width = width;
  s.lengths.assign(given.begin(), given.end());
}

void get_sequences(Sequences& s, cudnnDataType_t* type, cudnnRNNDataLayout_t* layout, int* steps, int* batch,
                   int* width, int room, int* lengths, void* fill) {
  get_fields<&Sequences::type, &Sequences::layout, &Sequences::steps, &Sequences::batch, &Sequences::width>(
      s, type, layout, steps, batch, width);
  if (lengths != nullptr) std::copy_n(s.lengths.begin(), std::clamp(room, 0, s.batch), lengths);
  if (fill != nullptr) s.fill.copy(static_cast<char*>(fill), s.fill.size());
}

size_t weight_bytes(const Network& n) { return n.weights(0).end * size_of(element_of(n.type)); }
void get_weight_bytes(Handle& /*handle*/, const Network& n, size_t* bytes) {
  out(bytes).set(weight_bytes(n));
}
void require_weights(const Network& n, size_t bytes) {
  require(bytes >= weight_bytes(n), "the weight space is too small");
}

void get_space_bytes(Handle& /*handle*/, const Network& n, cudnnForwardMode_t mode, const Sequences& of_x,
                     size_t* work, size_t* reserve) {
  const Passes passes(n, of_x, mode == CUDNN_FWD_MODE_TRAINING);
  set_if_wanted(work, passes.work_bytes());
  set_if_wanted(reserve, passes.reserve_bytes());
}

// The input's gates come first, then the state's, and then the projection.
void locate_weights(Handle& /*handle*/, const Network& n, int32_t stack, size_t bytes, const void* weights,
                    int32_t number, cudnnTensorDescriptor_t of_matrix, void** matrix,
                    cudnnTensorDescriptor_t of_bias, void** bias) {
  require_weights(n, bytes);
  require(stack >= 0 && stack < n.layers * n.directions() && number >= 0 &&
              number < 2 * n.gates() + (n.cell == CUDNN_LSTM),
          "there is no such layer or matrix");
  const auto give = [&](cudnnTensorDescriptor_t handle, void** address, int64_t offset, int64_t rows,
                        int64_t columns) {
    const Element type = element_of(n.type);
    const uintptr_t start =
        reinterpret_cast<uintptr_t>(weights) + (offset + number % n.gates() * rows * columns) * size_of(type);
    set_if_wanted(address, offset < 0 ? nullptr : reinterpret_cast<void*>(start));
    if (handle == nullptr) return;
    auto& described = find<TensorDescriptor>(handle);
    described.type = n.type;
    described.layout = offset < 0 ? Tensor{} : Tensor::packed(type, {1, rows, columns});
  };
  const Network::Weights offsets = n.weights(stack);
  const int side = number / n.gates();
  if (side == 0) give(of_matrix, matrix, offsets.of_input, n.hidden, n.input_of(stack));
  if (side == 1) give(of_matrix, matrix, offsets.of_state, n.hidden, n.width);
  if (side == 2) give(of_matrix, matrix, offsets.projection, n.width, n.hidden);
  give(of_bias, bias, side == 0 ? offsets.input_bias : side == 1 ? offsets.state_bias : -1, n.hidden, 1);
}

// The descriptors have the lengths, and the states are packed, so those arguments add nothing.
void run_forward(Handle& handle, const Network& n, cudnnForwardMode_t mode, const int32_t* /*lengths*/,
                 const Sequences& of_x, const void* x, const Sequences& of_y, void* y, const void* /*of_h*/,
                 const void* hx, void* hy, const void* /*of_c*/, const void* cx, void* cy, size_t bytes,
                 const void* weights, size_t work_bytes, void* work, size_t reserve_bytes, void* reserve) {
  require_weights(n, bytes);
  Passes passes(n, of_x, mode == CUDNN_FWD_MODE_TRAINING);
  passes.begin(handle.stream, {work, work_bytes}, {reserve, reserve_bytes});
  passes.forward(weights, x, of_y, y, {hx, cx}, {hy, cy});
}

void run_backward(Handle& handle, const Network& n, const int32_t* /*lengths*/, const Sequences& of_y,
                  const void* /*y*/, const void* dy, const Sequences& of_x, void* dx, const void* /*of_h*/,
                  const void* /*hx*/, const void* dhy, void* dhx, const void* /*of_c*/, const void* /*cx*/,
                  const void* dcy, void* dcx, size_t bytes, const void* weights, size_t work_bytes,
                  void* work, size_t reserve_bytes, void* reserve) {
  require_weights(n, bytes);
  Passes passes(n, of_x, true);
  passes.begin(handle.stream, {work, work_bytes}, {reserve, reserve_bytes});
  passes.backward(weights, of_y, dy, dx, {dhy, dcy}, {dhx, dcx});
}

void run_for_weights(Handle& handle, const Network& n, cudnnWgradMode_t mode, const int32_t* /*lengths*/,
                     const Sequences& of_x, const void* /*x*/, const void* /*of_h*/, const void* /*hx*/,
                     const Sequences& /*of_y*/, const void* /*y*/, size_t bytes, void* gradients,
                     size_t work_bytes, void* work, size_t reserve_bytes, void* reserve) {
  require_weights(n, bytes);
  Passes passes(n, of_x, true);
  passes.begin(handle.stream, {work, work_bytes}, {reserve, reserve_bytes});
  if (mode == CUDNN_WGRAD_MODE_SET)
    cu::MemsetD8Async(reinterpret_cast<CUdeviceptr>(gradients), 0, weight_bytes(n), handle.stream);
  passes.add_weight_gradients(gradients);
}

using N = Network;

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnCreateRNNDescriptor, create<Network, cudnnRNNDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyRNNDescriptor, destroy_if_any<Network, cudnnRNNDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetRNNDescriptor_v8, set_network);
TRANSOM_MATHS_EXPORT(
    cudnnGetRNNDescriptor_v8,
    get_fields<&N::algorithm, &N::cell, &N::biases, &N::direction, &N::input_mode, &N::type, &N::arithmetic,
               &N::math, &N::input, &N::hidden, &N::width, &N::layers, &N::dropout_handle, &N::flags>);
TRANSOM_MATHS_EXPORT(cudnnRNNSetClip_v8, set_clipping_v8);
TRANSOM_MATHS_EXPORT(cudnnRNNSetClip_v9, set_clipping);
TRANSOM_MATHS_EXPORT(cudnnRNNGetClip_v8, get_fields<&N::clipping, &N::clipped_nans, &N::lowest, &N::highest>);
TRANSOM_MATHS_EXPORT(cudnnRNNGetClip_v9, get_fields<&N::clipping, &N::lowest, &N::highest>);
TRANSOM_MATHS_EXPORT(cudnnBuildRNNDynamic, build_dynamic);
TRANSOM_MATHS_EXPORT(cudnnCreateRNNDataDescriptor, create<Sequences, cudnnRNNDataDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyRNNDataDescriptor, destroy_if_any<Sequences, cudnnRNNDataDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetRNNDataDescriptor, set_sequences);
TRANSOM_MATHS_EXPORT(cudnnGetRNNDataDescriptor, get_sequences);
TRANSOM_MATHS_EXPORT(cudnnGetRNNWeightSpaceSize, get_weight_bytes);
TRANSOM_MATHS_EXPORT(cudnnGetRNNTempSpaceSizes, get_space_bytes);
TRANSOM_MATHS_EXPORT(cudnnGetRNNWeightParams, locate_weights);
TRANSOM_MATHS_EXPORT(cudnnRNNForward, run_forward);
TRANSOM_MATHS_EXPORT(cudnnRNNBackwardData_v8, run_backward);
TRANSOM_MATHS_EXPORT(cudnnRNNBackwardWeights_v8, run_for_weights);

}  // namespace transom::cudnn
