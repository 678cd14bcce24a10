// Recurrent networks and CTC against their definitions.
#include <cmath>

#include "cudnn_fixtures.h"

namespace {

constexpr int kSteps = 4, kBatch = 3, kInputs = 5, kHidden = 6;
constexpr int kLengths[kBatch] = {4, 1, 3};

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

// Where cuDNN keeps a gate's matrix and its bias.
struct Gate {
  double of(const Values& weights, const double* vector, int size, int unit) const {
    return std::inner_product(vector, vector + size, &weights[matrix + unit * size], weights[bias + unit]);
  }
  ptrdiff_t matrix, bias;
};

// One layer in both directions. The gates are those for the input, then for the state, in each direction.
Values recurrent(cudnnRNNMode_t mode, const std::vector<Gate>& gates, const Values& x,
                 const Values& weights) {
  const size_t count = gates.size() / 4;
  Values y(kSteps * kBatch * 2 * kHidden);
  for (int pass = 0; pass < 2 * kBatch; ++pass) {
    const int member = pass / 2, backwards = pass % 2;
    Values state(kHidden), cell(kHidden);
    for (int step = 0; step < kLengths[member]; ++step) {
      const int row = (backwards != 0 ? kLengths[member] - 1 - step : step) * kBatch + member;
      const Values previous = state;
      for (int unit = 0; unit < kHidden; ++unit) {
        const auto fed = [&](int gate) {
          return gates[2 * backwards * count + gate].of(weights, &x[row * kInputs], kInputs, unit);
        };
        const auto kept = [&](int gate) {
          return gates[(2 * backwards + 1) * count + gate].of(weights, previous.data(), kHidden, unit);
        };
        const auto open = [&](int gate) { return sigmoid(fed(gate) + kept(gate)); };
        if (mode == CUDNN_LSTM) {
          cell[unit] = open(1) * cell[unit] + open(0) * std::tanh(fed(2) + kept(2));
          state[unit] = open(3) * std::tanh(cell[unit]);
        } else if (mode == CUDNN_GRU) {
          state[unit] = std::lerp(std::tanh(fed(2) + open(0) * kept(2)), previous[unit], open(1));
        } else {
          state[unit] = std::tanh(fed(0) + kept(0));
        }
        y[(row * 2 + backwards) * kHidden + unit] = state[unit];
      }
    }
  }
  return y;
}

cudnnRNNDataDescriptor_t sequences(int width) {
  cudnnRNNDataDescriptor_t made = nullptr;
  double padding = 0;
  OK(cudnnCreateRNNDataDescriptor(&made));
  OK(cudnnSetRNNDataDescriptor(made, CUDNN_DATA_DOUBLE, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, kSteps,
                               kBatch, width, kLengths, &padding));
  return made;
}

TEST_CASE_METHOD(WithCudnn, "Recurrent networks, over sequences of different lengths") {
  for (const auto [mode, gate_count] : {std::pair{CUDNN_LSTM, 4}, {CUDNN_GRU, 3}, {CUDNN_RNN_TANH, 1}}) {
    CAPTURE(mode);
    cudnnRNNDescriptor_t network = nullptr;
    OK(cudnnCreateRNNDescriptor(&network));
    OK(cudnnSetRNNDescriptor_v8(network, CUDNN_RNN_ALGO_STANDARD, mode, CUDNN_RNN_DOUBLE_BIAS,
                                CUDNN_BIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_DOUBLE, CUDNN_DATA_DOUBLE,
                                CUDNN_DEFAULT_MATH, kInputs, kHidden, kHidden, 1, nullptr,
                                CUDNN_RNN_PADDED_IO_ENABLED));
    const auto x_shape = sequences(kInputs), y_shape = sequences(2 * kHidden);
    const auto state = tensor({2, kBatch, kHidden}), unused = tensor({1, 1, 1});
    size_t weight_bytes = 0, work_bytes = 0, reserve_bytes = 0;
    OK(cudnnGetRNNWeightSpaceSize(handle, network, &weight_bytes));
    OK(cudnnGetRNNTempSpaceSizes(handle, network, CUDNN_FWD_MODE_TRAINING, x_shape, &work_bytes,
                                 &reserve_bytes));
    const Values weights = noise(weight_bytes / 8), input = noise(kSteps * kBatch * kInputs),
                 seeds = noise(kSteps * kBatch * 2 * kHidden);
    const DeviceArray w(weights), dw(Values(weights.size())), x(input), dx(Values(input.size())), y(seeds),
        dy(seeds), work(Values(work_bytes / 8 + 1)), reserve(Values(reserve_bytes / 8 + 1));
    const DeviceArray lengths(Sizes(kLengths, kLengths + kBatch));
    std::vector<Gate> gates;
    for (int index = 0; index < 4 * gate_count; ++index) {
      void *matrix = nullptr, *bias = nullptr;
      OK(cudnnGetRNNWeightParams(handle, network, index / (2 * gate_count), weight_bytes, w.get(),
                                 index % (2 * gate_count), unused, &matrix, unused, &bias));
      gates.push_back({static_cast<double*>(matrix) - w.get(), static_cast<double*>(bias) - w.get()});
    }
    OK(cudnnRNNForward(handle, network, CUDNN_FWD_MODE_TRAINING, lengths.get(), x_shape, x.get(), y_shape,
                       y.get(), state, nullptr, nullptr, state, nullptr, nullptr, weight_bytes, w.get(),
                       work_bytes, work.get(), reserve_bytes, reserve.get()));
    CHECK_THAT(y.read(), close_to(recurrent(mode, gates, input, weights)));
    OK(cudnnRNNBackwardData_v8(handle, network, lengths.get(), y_shape, y.get(), dy.get(), x_shape, dx.get(),
                               state, nullptr, nullptr, nullptr, state, nullptr, nullptr, nullptr,
                               weight_bytes, w.get(), work_bytes, work.get(), reserve_bytes, reserve.get()));
    OK(cudnnRNNBackwardWeights_v8(handle, network, CUDNN_WGRAD_MODE_ADD, lengths.get(), x_shape, x.get(),
                                  state, nullptr, y_shape, y.get(), weight_bytes, dw.get(), work_bytes,
                                  work.get(), reserve_bytes, reserve.get()));
    check_gradient([&](const Values& moved) { return recurrent(mode, gates, moved, weights); }, input, seeds,
                   dx.read());
    check_gradient([&](const Values& moved) { return recurrent(mode, gates, input, moved); }, weights, seeds,
                   dw.read());
  }
}

TEST_CASE_METHOD(WithCudnn, "CTC sums over every path that spells the labels") {
  constexpr int kSymbols = 4;
  const std::vector<Sizes> words{{2, 2}, {3}, {1, 3}};
  const auto formula = [&](const Values& scores) {
    Values costs;
    for (int member = 0; member < kBatch; ++member) {
      double spelled = 0, all = 0;
      for (int path = 0; path < 1 << (2 * kLengths[member]); ++path) {
        Sizes word;
        double score = 0;
        for (int step = 0, last = 0; step < kLengths[member]; ++step) {
          const int symbol = path >> (2 * step) & 3;
          score += scores[(step * kBatch + member) * kSymbols + symbol];
          if (std::exchange(last, symbol) != symbol && symbol != 0) word.push_back(symbol);
        }
        all += std::exp(score), spelled += word == words[member] ? std::exp(score) : 0;
      }
      costs.push_back(-std::log(spelled / all));
    }
    return costs;
  };
  cudnnCTCLossDescriptor_t how = nullptr;
  OK(cudnnCreateCTCLossDescriptor(&how));
  OK(cudnnSetCTCLossDescriptorEx(how, CUDNN_DATA_FLOAT, CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                                 CUDNN_PROPAGATE_NAN));
  const Values scores = noise(kSteps * kBatch * kSymbols);
  const std::vector<float> narrow(scores.begin(), scores.end());
  const DeviceArray x(narrow), dx(narrow), costs{std::vector<float>(kBatch)};
  const auto shape = tensor({kSteps, kBatch, kSymbols}, CUDNN_DATA_FLOAT);
  OK(cudnnCTCLoss(handle, shape, x.get(), Sizes{2, 2, 3, 1, 3}.data(), Sizes{2, 1, 2}.data(), kLengths,
                  costs.get(), shape, dx.get(), CUDNN_CTC_LOSS_ALGO_DETERMINISTIC, how, nullptr, 0));
  const auto widened = [](const std::vector<float>& values) { return Values(values.begin(), values.end()); };
  CHECK_THAT(widened(costs.read()), Catch::Matchers::Approx(formula(scores)).epsilon(1e-5));
  check_gradient(formula, scores, Values(kBatch, 1), widened(dx.read()), 1e-4);
}

}  // namespace
