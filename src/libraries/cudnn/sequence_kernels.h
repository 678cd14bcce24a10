// The kernels for recurrent networks and for CTC. Arrays are packed, with time outermost.
#pragma once
#include "libraries/cudnn/walk.h"

namespace transom::cudnn {

// Between the application's layout of sequences and ours, in which the padding is zero.
template <class S>
struct MoveSequences {
  Data theirs, ours;
  int steps, batch, width;
  const int32_t* lengths;        // Null if all are whole.
  const int32_t* packed_starts;  // Each step's first vector, if the padding takes no room.
  bool is_batch_major, is_outward, fills;
  S fill;
  TRANSOM_DEVICE void run() const;
};

enum class Cell { kRelu, kTanh, kLstm, kGru };  // As cudnnRNNMode_t numbers them.

// One step of one direction of a layer. A sequence that has ended, or not begun, keeps its state.
template <class S>
struct Step {
  enum class Part {
    kCell,
    kProjected,  // Takes the product of the cell's output and the projection for the new state.
    kProjectedGradient,
    kCellGradient,
  };
  Part part;
  Cell cell;
  int time, batch, hidden, width;  // The state's width is less than `hidden` if it is projected.
  const int32_t* lengths;
  S lowest, highest;  // Of an LSTM's cell.
  S* gates;           // The input's part of them before kCell, and their values after it.
  S* product;         // Of the last GEMM.
  Data input_bias, state_bias, state, next_state, unprojected, output;
  int output_stride;
  S *memory, *next_memory;  // An LSTM's cell. A GRU keeps the state's part of its last gate in the first.
  // Of the output; those that are carried back; and those that the GEMMs take.
  const S* output_gradient;
  S *state_gradient, *memory_gradient;
  Data input_gates_gradient, state_gates_gradient, projected_gradient;
  TRANSOM_DEVICE void run() const;
};

// A block for each sequence. The blank is class 0.
struct CtcLoss {
  const float* inputs;
  float *costs, *gradients;
  int steps, classes, strides[3], gradient_strides[3];
  const int32_t *labels, *label_lengths, *input_lengths;
  int max_states;
  bool takes_softmax, zeroes_impossible;
  float* paths;  // For each sequence, a normaliser and max_states for each step, and two more steps' worth.
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cudnn
