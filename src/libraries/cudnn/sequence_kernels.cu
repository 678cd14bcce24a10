#include "libraries/cudnn/sequence_kernels.h"
#include "libraries/cudnn/walk.cuh"

namespace transom::cudnn {

template <class S>
TRANSOM_DEVICE void MoveSequences<S>::run() const {
  for (int64_t index = grid_thread(); index < int64_t{steps} * batch * width; index += grid_threads()) {
    const int vector = index / width, time = vector / batch, sequence = vector % batch;
    const bool exists = lengths == nullptr || time < lengths[sequence];
    const int64_t line = packed_starts != nullptr ? packed_starts[time] + sequence
                         : is_batch_major         ? sequence * steps + time
                                                  : vector;
    const int64_t place = line * width + index % width;
    if (!is_outward) {
      put<S>(ours, index, exists ? get<S>(theirs, place) : 0);
    } else if (exists || fills) {
      put(theirs, place, exists ? get<S>(ours, index) : fill);
    }
  }
}

// One element of one sequence.
template <class S>
struct Unit {
  const Step<S>& s;
  int sequence, index;

  constexpr bool is_active() const { return s.lengths == nullptr || s.time < s.lengths[sequence]; }
  constexpr int64_t in_state() const { return int64_t{sequence} * s.width + index; }
  constexpr int64_t in_cell() const { return int64_t{sequence} * s.hidden + index; }
  constexpr int64_t in_output() const { return int64_t{sequence} * s.output_stride + index; }
  constexpr int gate_count() const { return s.cell == Cell::kLstm ? 4 : s.cell == Cell::kGru ? 3 : 1; }
  constexpr int64_t in_gate(int gate) const {
    return (int64_t{sequence} * gate_count() + gate) * s.hidden + index;
  }
  constexpr S clip(S value) const {
    return value < s.lowest ? s.lowest : value > s.highest ? s.highest : value;
  }

  TRANSOM_DEVICE void emit(S value) const {
    put(s.next_state, in_state(), is_active() ? value : get<S>(s.state, in_state()));
    put<S>(s.output, in_output(), is_active() ? value : 0);
  }

  TRANSOM_DEVICE void forward() const {
    const auto bias = [&](const Data& of, int gate) { return of ? get<S>(of, gate * s.hidden + index) : 0; };
    const auto from_input = [&](int gate) { return s.gates[in_gate(gate)] + bias(s.input_bias, gate); };
    const auto from_state = [&](int gate) { return s.product[in_gate(gate)] + bias(s.state_bias, gate); };
    const auto sum = [&](int gate) { return from_input(gate) + from_state(gate); };
    const auto keep = [&](int gate, S value) { return s.gates[in_gate(gate)] = value; };
    S value;
    if (s.cell == Cell::kLstm) {
      const S added = keep(0, sigmoid(sum(0))) * keep(2, tanh(sum(2))), old = s.memory[in_cell()];
      const S memory = clip(keep(1, sigmoid(sum(1))) * old + added);
      s.next_memory[in_cell()] = is_active() ? memory : old;
      value = keep(3, sigmoid(sum(3))) * tanh(memory);
    } else if (s.cell == Cell::kGru) {
      const S reset = keep(0, sigmoid(sum(0))), update = keep(1, sigmoid(sum(1)));
      const S fresh = keep(2, tanh(from_input(2) + reset * (s.memory[in_cell()] = from_state(2))));
      value = (1 - update) * fresh + update * get<S>(s.state, in_state());
    } else {
      value = sum(0);
      value = keep(0, s.cell == Cell::kTanh ? tanh(value) : value < 0 ? 0 : value);
    }
    s.unprojected ? put(s.unprojected, in_cell(), value) : emit(value);
  }

  // The GEMM that follows adds what flows through the gates.
  TRANSOM_DEVICE S take_state_gradient() const {
    if (!is_active()) return 0;
    const S total = s.state_gradient[in_state()] + s.output_gradient[in_output()];
    s.state_gradient[in_state()] = 0;
    return total;
  }

  TRANSOM_DEVICE void backward() const {
    const S gradient = s.unprojected ? s.product[in_cell()] : take_state_gradient();
    const auto gate = [&](int number) { return s.gates[in_gate(number)]; };
    const auto pass = [&](int number, S value, S state_share = 1) {
      put<S>(s.input_gates_gradient, in_gate(number), is_active() ? value : 0);
      if (s.cell == Cell::kGru)
        put<S>(s.state_gates_gradient, in_gate(number), is_active() ? value * state_share : 0);
    };
    const auto slope = [&](int number) { return gate(number) * (1 - gate(number)); };
    if (s.cell == Cell::kLstm) {
      const S memory = s.next_memory[in_cell()], squashed = tanh(memory);
      S through = s.memory_gradient[in_cell()] + gradient * gate(3) * (1 - squashed * squashed);
      if (memory <= s.lowest || memory >= s.highest) through = 0;
      pass(0, through * gate(2) * slope(0));
      pass(1, through * s.memory[in_cell()] * slope(1));
      pass(2, through * gate(0) * (1 - gate(2) * gate(2)));
      pass(3, gradient * squashed * slope(3));
      if (is_active()) s.memory_gradient[in_cell()] = through * gate(1);
    } else if (s.cell == Cell::kGru) {
      const S through = gradient * (1 - gate(1)) * (1 - gate(2) * gate(2));
      pass(0, through * s.memory[in_cell()] * slope(0));
      pass(1, gradient * (get<S>(s.state, in_state()) - gate(2)) * slope(1));
      pass(2, through, gate(0));
      if (is_active()) s.state_gradient[in_state()] = gradient * gate(1);
    } else {
      pass(0, s.cell == Cell::kTanh ? gradient * (1 - gate(0) * gate(0)) : gate(0) > 0 ? gradient : 0);
    }
  }
};

template <class S>
TRANSOM_DEVICE void Step<S>::run() const {
  const int count = part == Part::kCell || part == Part::kCellGradient ? hidden : width;
  for (int64_t index = grid_thread(); index < int64_t{batch} * count; index += grid_threads()) {
    const Unit<S> unit{*this, static_cast<int>(index / count), static_cast<int>(index % count)};
    switch (part) {
      case Part::kCell: unit.forward(); break;
      case Part::kProjected: unit.emit(product[unit.in_state()]); break;
      case Part::kProjectedGradient:
        put(projected_gradient, unit.in_state(), unit.take_state_gradient());
        break;
      case Part::kCellGradient: unit.backward(); break;
    }
  }
}

// Probabilities are kept as logarithms. A state is a label, or a blank before, between or after them.
TRANSOM_DEVICE void CtcLoss::run() const {
  constexpr float kNever = -kInfinity<float>;
  const int sequence = blockIdx.x, length = input_lengths[sequence], states = 2 * label_lengths[sequence] + 1;
  const int32_t* own_labels = labels;
  for (int earlier = 0; earlier < sequence; ++earlier) own_labels += label_lengths[earlier];
  float* const normalisers = paths + int64_t{sequence} * (steps + (steps + 2) * int64_t{max_states});
  const auto path = [&](int time) { return normalisers + steps + time * int64_t{max_states}; };
  const auto input = [&](int time, int label) {
    return inputs[int64_t{time} * strides[0] + sequence * strides[1] + label * strides[2]];
  };
  const auto gradient = [&](int time, int label) -> float& {
    return gradients[int64_t{time} * gradient_strides[0] + sequence * gradient_strides[1] +
                     label * gradient_strides[2]];
  };
  const auto label_of = [&](int state) { return state % 2 == 0 ? 0 : own_labels[state / 2]; };
  const auto chance = [&](int time, int label) {
    return takes_softmax ? input(time, label) - normalisers[time] : log(input(time, label));
  };
  const auto either = [](float a, float b) {
    return a < b ? b + log(1 + exp(a - b)) : b == kNever ? a : a + log(1 + exp(b - a));
  };
  // From the same state, from its neighbour, or past a blank between different labels.
  const auto arrivals = [&](const float* from, int state, int direction) {
    const auto exists = [&](int other) { return other >= 0 && other < states; };
    float sum = from[state];
    if (exists(state - direction)) sum = either(sum, from[state - direction]);
    if (exists(state - 2 * direction) && label_of(state) != label_of(state - 2 * direction))
      sum = either(sum, from[state - 2 * direction]);
    return sum;
  };

  bool is_possible = length > 0 && length <= steps && states > 0 && states <= max_states;
  for (int state = 1; is_possible && state < states; state += 2)
    is_possible = label_of(state) >= 0 && label_of(state) < classes;
  float total = kNever;
  if (is_possible) {
    for (int time = threadIdx.x; takes_softmax && time < length; time += blockDim.x) {
      float greatest = kNever, sum = 0;
      for (int label = 0; label < classes; ++label) greatest = __builtin_fmaxf(greatest, input(time, label));
      for (int label = 0; label < classes; ++label) sum += exp(input(time, label) - greatest);
      normalisers[time] = greatest + log(sum);
    }
    for (int time = 0; time < length; ++time) {
      __syncthreads();
      for (int state = threadIdx.x; state < states; state += blockDim.x)
        path(time)[state] = chance(time, label_of(state)) + (time > 0    ? arrivals(path(time - 1), state, 1)
                                                             : state < 2 ? 0
                                                                         : kNever);
    }
    __syncthreads();
    total = either(path(length - 1)[states - 1], states > 1 ? path(length - 1)[states - 2] : kNever);
  }
  is_possible = total != kNever;
  if (threadIdx.x == 0) costs[sequence] = is_possible ? -total : 0;
  if (gradients == nullptr || (!is_possible && !zeroes_impossible)) return;

  for (int64_t index = threadIdx.x; index < int64_t{steps} * classes; index += blockDim.x) {
    const int time = index / classes, label = index % classes;
    gradient(time, label) = is_possible && takes_softmax && time < length ? exp(chance(time, label)) : 0;
  }
  if (!is_possible) return;
  for (int time = length - 1; time >= 0; --time) {
    __syncthreads();
    for (int state = threadIdx.x; state < states; state += blockDim.x) {
      const float later = time < length - 1     ? arrivals(path(steps + (time + 1) % 2), state, -1)
                          : state >= states - 2 ? 0
                                                : kNever;
      path(steps + time % 2)[state] = later + chance(time, label_of(state));
      path(time)[state] += later;
    }
  }
  __syncthreads();
  // Several states have the same label, so one thread takes them all.
  for (int time = threadIdx.x; time < length; time += blockDim.x) {
    for (int state = 0; state < states; ++state) {
      const float share = exp(path(time)[state] - total);
      if (share != 0)
        gradient(time, label_of(state)) -= takes_softmax ? share : share / input(time, label_of(state));
    }
  }
}

}  // namespace transom::cudnn

using namespace transom::cudnn;
TRANSOM_KERNEL_IN_TWO_TYPES(MoveSequences);
TRANSOM_KERNEL_IN_TWO_TYPES(Step);
TRANSOM_KERNEL(CtcLoss);
