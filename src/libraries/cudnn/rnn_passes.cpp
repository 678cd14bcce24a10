#include <cmath>

#include "libraries/cudnn/rnn.h"
#include "libraries/cudnn/sequence_kernels.h"
#include "libraries/dense/operations.h"

namespace transom::cudnn {

Network::Weights Network::weights(int stack) const {
  const int64_t rows = int64_t{gates()} * hidden;
  Weights found{};
  int64_t next = 0;
  const auto place = [&](int64_t& offset, int owner, int64_t count) {
    if (owner == stack) offset = count == 0 ? -1 : next;
    next += count;
  };
  for (int owner = 0; owner < layers * directions(); ++owner) {
    place(found.of_input, owner, rows * input_of(owner));
    place(found.of_state, owner, rows * width);
    place(found.projection, owner, projects() ? int64_t{width} * hidden : 0);
  }
  for (int owner = 0; owner < layers * directions(); ++owner) {
    place(found.input_bias, owner,
          biases == CUDNN_RNN_DOUBLE_BIAS || biases == CUDNN_RNN_SINGLE_INP_BIAS ? rows : 0);
    place(found.state_bias, owner,
          biases == CUDNN_RNN_DOUBLE_BIAS || biases == CUDNN_RNN_SINGLE_REC_BIAS ? rows : 0);
  }
  found.end = next;
  return found;
}

Passes::Passes(const Network& network, const Sequences& sequences, bool trains)
    : network_(network),
      sequences_(sequences),
      trains_(trains),
      type_(element_of(network.type)),
      sum_type_(type_ == Element::kF64 ? type_ : Element::kF32) {
  require(network.layers > 0 && sequences.batch > 0, "a descriptor has not been set");
  require(sequences.width == network.input && sequences.type == network.type,
          "x's vectors are not the network's inputs");
  lay_out(nullptr, nullptr);
}

void Passes::lay_out(char* work, char* reserve) {
  const Network& n = network_;
  const int64_t batch = sequences_.batch, vectors = batch * sequences_.steps,
                gates = int64_t{n.gates()} * n.hidden;
  work_bytes_ = reserve_bytes_ = 0;
  const auto take = [&](bool is_kept, Element type, int64_t rows, int64_t width) {
    size_t& used = is_kept ? reserve_bytes_ : work_bytes_;
    const Block made{reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(is_kept ? reserve : work) + used),
                     type, rows, width};
    used += align_up(rows * width * size_of(type), 256);
    return made;
  };
  inputs_.clear(), masks_.clear(), stacks_.clear();
  for (int layer = 0; layer <= n.layers; ++layer) {
    const int64_t width = n.input_of(layer * n.directions());
    inputs_.push_back(trains_ || layer < 3 ? take(trains_, type_, vectors, width) : inputs_[layer - 2]);
    const bool drops = trains_ && n.dropout.probability > 0 && layer > 0 && layer < n.layers;
    masks_.push_back(take(trains_, Element::kU8, drops ? vectors : 0, width));
  }
  for (int stack = 0; stack < n.layers * n.directions(); ++stack) {
    Stack& s = stacks_.emplace_back(trains_ || stack == 0 ? Stack{} : stacks_[0]);
    if (s.gates.rows != 0) continue;
    s.gates = take(trains_, sum_type_, vectors, gates);
    s.states = take(trains_, type_, vectors + batch, n.width);
    s.memories = take(trains_, sum_type_, n.gates() > 1 ? vectors + batch : 0, n.hidden);
    s.unprojected = take(trains_, type_, n.projects() ? vectors : 0, n.hidden);
    if (!trains_) continue;
    s.input_gates_gradient = take(true, type_, vectors, gates);
    s.state_gates_gradient = n.cell == CUDNN_GRU ? take(true, type_, vectors, gates) : s.input_gates_gradient;
    s.projected_gradient = take(true, type_, n.projects() ? vectors : 0, n.width);
  }
  const bool are_whole = std::ranges::min(sequences_.lengths) == sequences_.steps;
  lengths_ = take(false, Element::kI32, are_whole ? 0 : batch + sequences_.steps, 1);
  product_ = take(false, sum_type_, batch, gates);
  if (!trains_) return;
  state_gradient_ = take(false, sum_type_, batch, n.width);
  memory_gradient_ = take(false, sum_type_, batch, n.hidden);
  for (Block& each : gradients_)
    each = take(false, sum_type_, vectors, std::max(n.input_of(0), n.input_of(n.directions())));
}

void Passes::begin(CUstream stream, Space work, Space reserve) {
  require(work.start != nullptr && work.bytes >= work_bytes_ &&
              (!trains_ || (reserve.start != nullptr && reserve.bytes >= reserve_bytes_)),
          "the work space or the reserve space is null or too small");
  stream_ = stream;
  lay_out(static_cast<char*>(work.start), static_cast<char*>(reserve.start));
  if (lengths_.rows == 0) return;
  // The lengths, and then where each step starts if the sequences are packed.
  std::vector<int32_t> numbers = sequences_.lengths;
  for (int time = 0, start = 0; time < sequences_.steps; ++time) {
    numbers.push_back(start);
    start += std::ranges::count_if(sequences_.lengths, [&](int length) { return length > time; });
  }
  upload(stream, reinterpret_cast<int32_t*>(lengths_.start), numbers);
}

Passes::Block Passes::weight_block(const void* weights, int64_t offset, int64_t rows, int64_t width) const {
  require(weights != nullptr, "the weights are null");
  return {offset < 0 ? nullptr : static_cast<char*>(const_cast<void*>(weights)) + offset * size_of(type_),
          type_, rows, width};
}

void Passes::load_state(const Block& to, const void* from, int stack) const {
  assign(stream_, {to.tensor()},
         from == nullptr ? Term{{}, 0}
                         : Term{weight_block(from, stack * to.rows * to.width, to.rows, to.width).tensor()});
}

void Passes::store_state(const Block& from, const void* to, int stack) const {
  if (to != nullptr)
    assign(stream_, {weight_block(to, stack * from.rows * from.width, from.rows, from.width).tensor()},
           {from.tensor()});
}

void Passes::move(const Sequences& layout, const void* theirs, const Block& ours, bool is_outward) const {
  require(theirs != nullptr, "the sequences are null");
  require(layout.lengths == sequences_.lengths && layout.steps == sequences_.steps &&
              layout.width == ours.width && layout.type == network_.type,
          "the descriptors of x and y do not go together");
  const auto* lengths = lengths_.rows == 0 ? nullptr : reinterpret_cast<const int32_t*>(lengths_.start);
  const bool is_packed = layout.layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  const auto fill_as = [&]<class T>(T value) {
    layout.fill.copy(reinterpret_cast<char*>(&value), sizeof value);
    return static_cast<double>(value);
  };
  const double fill = type_ == Element::kF16    ? fill_as(Half{})
                      : type_ == Element::kBf16 ? fill_as(Bfloat16{})
                      : type_ == Element::kF32  ? fill_as(float{})
                                                : fill_as(double{});
  with_arithmetic(type_, [&]<class S>(S) {
    launch(stream_, cover(ours.rows * ours.width),
           MoveSequences<S>{{theirs, type_},
                            ours,
                            layout.steps,
                            layout.batch,
                            layout.width,
                            lengths,
                            is_packed && lengths != nullptr ? lengths + layout.batch : nullptr,
                            layout.layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED,
                            is_outward,
                            !is_packed,
                            S(fill)});
  });
}

// gemm() wants the columns of its result to be contiguous, so it makes the transpose.
void Passes::multiply(const Block& a, bool transposes_a, const Block& b, bool transposes_b, int beta,
                      const Block& c) const {
  const auto in_types = [&]<class In, class Out>(In, Out) {
    const auto transpose = []<class T>(const Block& block, bool undo, T) {
      const dense::Matrix<T> view{reinterpret_cast<T*>(block.start), block.width, block.rows, 1, block.width};
      return undo ? view.transposed() : view;
    };
    dense::gemm<In, Out>(stream_, {1}, transpose(b, transposes_b, In{}), transpose(a, transposes_a, In{}),
                         {static_cast<dense::Sum<Out>>(beta)}, transpose(c, false, Out{}));
  };
  const auto in_type = [&]<class In>(In in) {
    c.type == type_ ? in_types(in, in) : in_types(in, dense::Sum<In>{});
  };
  if (type_ == Element::kF16) return in_type(Half{});
  if (type_ == Element::kBf16) return in_type(Bfloat16{});
  with_arithmetic(type_, in_type);
}

template <class S>
void Passes::run_steps(const void* weights, int stack, bool is_gradient, const Block& output_gradient) const {
  using Part = Step<S>::Part;
  const Network& n = network_;
  const Stack& s = stacks_[stack];
  const Network::Weights offsets = n.weights(stack);
  const Block of_state = weight_block(weights, offsets.of_state, s.gates.width, n.width);
  const Block projection = weight_block(weights, offsets.projection, n.width, n.hidden);
  const Block& output = inputs_[stack / n.directions() + 1];
  const bool is_reversed = stack % n.directions() == 1, clips = n.clipping == CUDNN_RNN_CLIP_MINMAX;
  const int64_t batch = sequences_.batch, first_column = is_reversed ? n.width : 0;
  const auto sums = [](const Block& block) { return reinterpret_cast<S*>(block.start); };
  const auto product = [&](int64_t width) { return Block{product_.start, sum_type_, batch, width}; };
  for (int count = 0; count < sequences_.steps; ++count) {
    const int time = is_reversed != is_gradient ? sequences_.steps - 1 - count : count;
    const int before = time + is_reversed, after = time + !is_reversed;
    const Block unprojected = n.projects() ? at_step(s.unprojected, time) : Block{};
    Step<S> step{.cell = static_cast<Cell>(n.cell),
                 .time = time,
                 .batch = sequences_.batch,
                 .hidden = n.hidden,
                 .width = n.width,
                 .lengths = lengths_.rows == 0 ? nullptr : reinterpret_cast<const int32_t*>(lengths_.start),
                 .lowest = S(clips ? n.lowest : -HUGE_VAL),
                 .highest = S(clips ? n.highest : HUGE_VAL),
                 .gates = sums(at_step(s.gates, time)),
                 .product = sums(product_),
                 .input_bias = weight_block(weights, offsets.input_bias, 1, 1),
                 .state_bias = weight_block(weights, offsets.state_bias, 1, 1),
                 .state = at_step(s.states, before),
                 .next_state = at_step(s.states, after),
                 .unprojected = unprojected,
                 .output = {at_step(output, time).start + first_column * size_of(type_), type_},
                 .output_stride = int(output.width),
                 .memory = sums(at_step(s.memories, before)),
                 .next_memory = sums(at_step(s.memories, after))};
    const auto run = [&](Part part) {
      step.part = part;
      launch(stream_, cover(batch * n.hidden), step);
    };
    if (!is_gradient) {
      multiply(at_step(s.states, before), false, of_state, true, 0, product_);
      run(Part::kCell);
      if (!n.projects()) continue;
      multiply(unprojected, false, projection, true, 0, product(n.width));
      run(Part::kProjected);
      continue;
    }
    step.output_gradient = sums(at_step(output_gradient, time)) + first_column;
    step.state_gradient = sums(state_gradient_);
    step.memory_gradient = sums(memory_gradient_);
    step.input_gates_gradient = at_step(s.input_gates_gradient, time);
    step.state_gates_gradient = at_step(s.state_gates_gradient, time);
    if (n.projects()) {
      step.projected_gradient = at_step(s.projected_gradient, time);
      run(Part::kProjectedGradient);
      multiply(at_step(s.projected_gradient, time), false, projection, false, 0, product(n.hidden));
    }
    run(Part::kCellGradient);
    multiply(at_step(s.state_gates_gradient, time), false, of_state, false, 1, state_gradient_);
  }
}

void Passes::forward(const void* weights, const void* x, const Sequences& of_y, void* y, States first,
                     States last) const {
  const Network& n = network_;
  move(sequences_, x, inputs_[0], false);
  for (int stack = 0; stack < std::ssize(stacks_); ++stack) {
    const int layer = stack / n.directions();
    const bool is_reversed = stack % n.directions() == 1;
    const Block &input = inputs_[layer], &mask = masks_[layer];
    if (mask.rows != 0 && !is_reversed) {
      n.dropout.draw(stream_, mask.start, mask.rows * mask.width);
      n.dropout.apply(stream_, mask.start, input.tensor(), input.tensor());
    }
    const Stack& s = stacks_[stack];
    const int start = is_reversed ? sequences_.steps : 0, end = sequences_.steps - start;
    load_state(at_step(s.states, start), first.hidden, stack);
    if (n.cell == CUDNN_LSTM) load_state(at_step(s.memories, start), first.cell, stack);
    multiply(input, false, weight_block(weights, n.weights(stack).of_input, s.gates.width, input.width), true,
             0, s.gates);
    with_arithmetic(type_, [&]<class S>(S) { run_steps<S>(weights, stack, false, {}); });
    store_state(at_step(s.states, end), last.hidden, stack);
    if (n.cell == CUDNN_LSTM) store_state(at_step(s.memories, end), last.cell, stack);
  }
  move(of_y, y, inputs_.back(), true);
}

void Passes::backward(const void* weights, const Sequences& of_y, const void* dy, void* dx, States last,
                      States first) const {
  const Network& n = network_;
  const auto gradient_of_input = [&](int layer) {
    return Block{gradients_[layer % 2].start, sum_type_, inputs_[layer].rows, inputs_[layer].width};
  };
  move(of_y, dy, gradient_of_input(n.layers), false);
  for (int layer = n.layers - 1; layer >= 0; --layer) {
    const Block result = gradient_of_input(layer);
    for (int direction = 0; direction < n.directions(); ++direction) {
      const int stack = layer * n.directions() + direction;
      const Block& gates = stacks_[stack].input_gates_gradient;
      load_state(state_gradient_, last.hidden, stack);
      if (n.cell == CUDNN_LSTM) load_state(memory_gradient_, last.cell, stack);
      with_arithmetic(type_,
                      [&]<class S>(S) { run_steps<S>(weights, stack, true, gradient_of_input(layer + 1)); });
      store_state(state_gradient_, first.hidden, stack);
      if (n.cell == CUDNN_LSTM) store_state(memory_gradient_, first.cell, stack);
      multiply(gates, false, weight_block(weights, n.weights(stack).of_input, gates.width, result.width),
               false, direction, result);
    }
    if (masks_[layer].rows != 0)
      n.dropout.apply(stream_, masks_[layer].start, result.tensor(), result.tensor());
  }
  move(sequences_, dx, gradient_of_input(0), true);
}

void Passes::add_weight_gradients(void* gradients) const {
  const Network& n = network_;
  for (int stack = 0; stack < std::ssize(stacks_); ++stack) {
    const Stack& s = stacks_[stack];
    const Network::Weights offsets = n.weights(stack);
    const auto add = [&](int64_t offset, const Block& gradient, const Block& input) {
      if (offset >= 0)
        multiply(gradient, true, input, false, 1,
                 weight_block(gradients, offset, gradient.width, input.width));
    };
    const auto add_bias = [&](int64_t offset, const Block& gradient) {
      if (offset >= 0)
        reduce(stream_, Reduction::kSum, gradient.tensor(),
               {weight_block(gradients, offset, 1, gradient.width).tensor(), 1, 1});
    };
    add(offsets.of_input, s.input_gates_gradient, inputs_[stack / n.directions()]);
    add(offsets.of_state, s.state_gates_gradient,
        s.states.part(int64_t{stack % n.directions()} * sequences_.batch, s.gates.rows));
    add(offsets.projection, s.projected_gradient, s.unprojected);
    add_bias(offsets.input_bias, s.input_gates_gradient);
    add_bias(offsets.state_bias, s.state_gates_gradient);
  }
}

}  // namespace transom::cudnn
