// Recurrent networks. A layer is one GEMM for all its inputs, and then a GEMM and a kernel for each step.
#pragma once
#include "libraries/cudnn/dropout.h"

namespace transom::cudnn {

struct Network : Object {
  cudnnRNNAlgo_t algorithm{};
  cudnnRNNMode_t cell{};
  cudnnRNNBiasMode_t biases{};
  cudnnDirectionMode_t direction{};
  cudnnRNNInputMode_t input_mode{};
  cudnnDataType_t type{}, arithmetic{};
  cudnnMathType_t math{};
  int32_t input = 0, hidden = 0, width = 0, layers = 0;  // The width is the state's, after any projection.
  cudnnDropoutDescriptor_t dropout_handle = nullptr;
  uint32_t flags = 0;
  Dropout dropout;
  cudnnRNNClipMode_t clipping{};
  cudnnNanPropagation_t clipped_nans{};
  double lowest = 0, highest = 0;

  int directions() const { return direction == CUDNN_BIDIRECTIONAL ? 2 : 1; }
  int gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }
  bool projects() const { return width != hidden; }
  // A stack is one direction of one layer.
  int64_t input_of(int stack) const { return stack < directions() ? input : int64_t{directions()} * width; }

  // Offsets among the weights, in elements; -1 for what is absent. As in cuDNN, all the biases come last.
  struct Weights {
    int64_t of_input, of_state, projection, input_bias, state_bias, end;
  };
  Weights weights(int stack) const;
};

struct Sequences : Object {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int steps = 0, batch = 0, width = 0;
  std::vector<int32_t> lengths;
  std::string fill;  // An element for the padding, or nothing.
};

// The state that goes into a network or comes out of it: the hidden one, and an LSTM's cell. Either may be
// null.
struct States {
  const void *hidden, *cell;
};

// The passes over one batch. What a later pass needs lies in the reserve space, and the rest in the work
// space.
class Passes {
 public:
  struct Space {
    void* start;
    size_t bytes;
  };

  Passes(const Network& network, const Sequences& sequences, bool trains);

  size_t work_bytes() const { return work_bytes_; }
  size_t reserve_bytes() const { return reserve_bytes_; }
  // Comes before any pass.
  void begin(CUstream stream, Space work, Space reserve);

  void forward(const void* weights, const void* x, const Sequences& of_y, void* y, States first,
               States last) const;
  void backward(const void* weights, const Sequences& of_y, const void* dy, void* dx, States last,
                States first) const;
  void add_weight_gradients(void* gradients) const;

 private:
  // A packed matrix, with a row for each vector.
  struct Block {
    char* start = nullptr;
    Element type{};
    int64_t rows = 0, width = 0;

    Block part(int64_t first, int64_t count) const {
      return {start + first * width * size_of(type), type, count, width};
    }
    Tensor tensor() const { return Tensor::packed(type, {rows, width}, start); }
    operator Data() const { return {start, type}; }
  };
  struct Stack {
    Block gates, states, memories, unprojected, input_gates_gradient, state_gates_gradient,
        projected_gradient;
  };

  void lay_out(char* work, char* reserve);
  Block weight_block(const void* weights, int64_t offset, int64_t rows, int64_t width) const;
  Block at_step(const Block& block, int64_t step) const {
    return block.part(step * sequences_.batch, sequences_.batch);
  }
  void load_state(const Block& to, const void* from, int stack) const;
  void store_state(const Block& from, const void* to, int stack) const;
  void move(const Sequences& layout, const void* theirs, const Block& ours, bool is_outward) const;
  // c = op(a) op(b) + beta c.
  void multiply(const Block& a, bool transposes_a, const Block& b, bool transposes_b, int beta,
                const Block& c) const;
  template <class S>
  void run_steps(const void* weights, int stack, bool is_gradient, const Block& output_gradient) const;

  const Network& network_;
  const Sequences& sequences_;
  const bool trains_;
  const Element type_, sum_type_;
  CUstream stream_ = nullptr;
  size_t work_bytes_ = 0, reserve_bytes_ = 0;
  std::vector<Block> inputs_, masks_;  // Of each layer. The last input is the network's output.
  std::vector<Stack> stacks_;
  Block lengths_, product_, state_gradient_, memory_gradient_, gradients_[2];
};

}  // namespace transom::cudnn
