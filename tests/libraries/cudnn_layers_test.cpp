// Each layer against its formula, and its gradient against the formula's central difference.
#include <algorithm>
#include <cmath>

#include "cudnn_fixtures.h"

namespace {

constexpr int kImages = 2, kChannels = 5, kSide = 6, kArea = kSide * kSide,
              kCount = kImages * kChannels * kArea;

int channel_of(int index) { return index / kArea % kChannels; }

Values tabulate(int count, auto element) {
  Values values(count);
  for (int index = 0; index < count; ++index) values[index] = element(index);
  return values;
}

struct WithImages : WithCudnn {
  // `forward` takes x and y, and `backward` y, dy, x and dx.
  void check_layer(const std::function<Values(const Values&)>& formula, auto forward, auto backward) {
    const Values expected = formula(input), weights = noise(expected.size());
    const DeviceArray x(input), y(weights), dy(weights), dx(input);
    OK(forward(x.get(), y.get()));
    CHECK_THAT(y.read(), close_to(expected));
    OK(backward(y.get(), dy.get(), x.get(), dx.get()));
    check_gradient(formula, input, weights, dx.read());
  }

  cudnnTensorDescriptor_t shape = tensor({kImages, kChannels, kSide, kSide});
  Values input = noise(kCount);
};

TEST_CASE_METHOD(WithImages, "Activations") {
  const std::pair<cudnnActivationMode_t, double (*)(double)> cases[] = {
      {CUDNN_ACTIVATION_SIGMOID, [](double x) { return 1 / (1 + std::exp(-x)); }},
      {CUDNN_ACTIVATION_RELU, [](double x) { return std::max(x, 0.0); }},
      {CUDNN_ACTIVATION_TANH, [](double x) { return std::tanh(x); }},
      {CUDNN_ACTIVATION_CLIPPED_RELU, [](double x) { return std::clamp(x, 0.0, 0.5); }},
      {CUDNN_ACTIVATION_ELU, [](double x) { return x > 0 ? x : 0.5 * std::expm1(x); }}};
  for (const auto& [mode, function] : cases) {
    CAPTURE(mode);
    cudnnActivationDescriptor_t how = nullptr;
    OK(cudnnCreateActivationDescriptor(&how));
    OK(cudnnSetActivationDescriptor(how, mode, CUDNN_PROPAGATE_NAN, 0.5));
    check_layer([&](const Values& x) { return tabulate(kCount, [&](int at) { return function(x[at]); }); },
                [&](auto x, auto y) {
                  return cudnnActivationForward(handle, how, &kOne, shape, x, &kZero, shape, y);
                },
                [&](auto y, auto dy, auto x, auto dx) {
                  return cudnnActivationBackward(handle, how, &kOne, shape, y, shape, dy, shape, x, &kZero,
                                                 shape, dx);
                });
  }
}

TEST_CASE_METHOD(WithImages, "Softmax over channels") {
  for (const auto kind : {CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_LOG}) {
    constexpr auto kMode = CUDNN_SOFTMAX_MODE_CHANNEL;
    check_layer(
        [&](const Values& x) {
          return tabulate(kCount, [&](int at) {
            double sum = 0;
            for (int other = 0; other < kChannels; ++other)
              sum += std::exp(x[at + (other - channel_of(at)) * kArea]);
            return kind == CUDNN_SOFTMAX_LOG ? x[at] - std::log(sum) : std::exp(x[at]) / sum;
          });
        },
        [&](auto x, auto y) {
          return cudnnSoftmaxForward(handle, kind, kMode, &kOne, shape, x, &kZero, shape, y);
        },
        [&](auto y, auto dy, auto, auto dx) {
          return cudnnSoftmaxBackward(handle, kind, kMode, &kOne, shape, y, shape, dy, &kZero, shape, dx);
        });
  }
}

TEST_CASE_METHOD(WithImages, "Pooling, with windows that overlap and cross the edge") {
  for (const auto mode : {CUDNN_POOLING_MAX, CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING,
                          CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING}) {
    CAPTURE(mode);
    cudnnPoolingDescriptor_t how = nullptr;
    OK(cudnnCreatePoolingDescriptor(&how));
    OK(cudnnSetPooling2dDescriptor(how, mode, CUDNN_PROPAGATE_NAN, 3, 3, 1, 1, 2, 2));
    const auto small = tensor({kImages, kChannels, 3, 3});
    check_layer(
        [&](const Values& x) {
          return tabulate(kCount / 4, [&](int at) {
            Values window;
            for (int tap = 0; tap < 9; ++tap) {
              const int row = at / 3 % 3 * 2 + tap / 3 - 1, column = at % 3 * 2 + tap % 3 - 1;
              if (row >= 0 && column >= 0) window.push_back(x[at / 9 * kArea + row * kSide + column]);
            }
            if (mode == CUDNN_POOLING_MAX) return std::ranges::max(window);
            if (mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING) window.resize(9);
            return std::reduce(window.begin(), window.end()) / static_cast<double>(window.size());
          });
        },
        [&](auto x, auto y) { return cudnnPoolingForward(handle, how, &kOne, shape, x, &kZero, small, y); },
        [&](auto y, auto dy, auto x, auto dx) {
          return cudnnPoolingBackward(handle, how, &kOne, small, y, small, dy, shape, x, &kZero, shape, dx);
        });
  }
}

TEST_CASE_METHOD(WithImages, "Local response normalisation") {
  cudnnLRNDescriptor_t how = nullptr;
  OK(cudnnCreateLRNDescriptor(&how));
  OK(cudnnSetLRNDescriptor(how, 3, 0.6, 0.75, 2));
  check_layer(
      [&](const Values& x) {
        return tabulate(kCount, [&](int at) {
          double squares = 0;
          for (int other = 0; other < kChannels; ++other) {
            if (const int away = other - channel_of(at); std::abs(away) <= 1)
              squares += std::pow(x[at + away * kArea], 2);
          }
          return x[at] / std::pow(2 + 0.6 / 3 * squares, 0.75);
        });
      },
      [&](auto x, auto y) {
        return cudnnLRNCrossChannelForward(handle, how, {}, &kOne, shape, x, &kZero, shape, y);
      },
      [&](auto y, auto dy, auto x, auto dx) {
        return cudnnLRNCrossChannelBackward(handle, how, {}, &kOne, shape, y, shape, dy, shape, x, &kZero,
                                            shape, dx);
      });
}

std::pair<Values, Values> moments(const Values& x) {
  Values means(kChannels), variances(kChannels);
  for (int at = 0; at < kCount; ++at) means[channel_of(at)] += x[at] / (kImages * kArea);
  for (int at = 0; at < kCount; ++at)
    variances[channel_of(at)] += std::pow(x[at] - means[channel_of(at)], 2) / (kImages * kArea);
  return {means, variances};
}

TEST_CASE_METHOD(WithImages, "Batch normalisation") {
  constexpr auto kMode = CUDNN_BATCHNORM_SPATIAL;
  const auto per_channel = tensor({1, kChannels, 1, 1});
  const Values scales = noise(kChannels), biases = noise(kChannels), zeros(kChannels);
  const DeviceArray scale(scales), bias(biases), mean(zeros), variance(zeros), dscale(zeros), dbias(zeros);
  const auto formula = [&](const Values& x, const Values& factors) {
    const auto [means, variances] = moments(x);
    return tabulate(kCount, [&](int at) {
      const int channel = channel_of(at);
      return factors[channel] * (x[at] - means[channel]) / std::sqrt(variances[channel] + 0.01) +
             biases[channel];
    });
  };
  check_layer([&](const Values& x) { return formula(x, scales); },
              [&](auto x, auto y) {
                return cudnnBatchNormalizationForwardTraining(
                    handle, kMode, &kOne, &kZero, shape, x, shape, y, per_channel, scale.get(), bias.get(), 1,
                    mean.get(), variance.get(), 0.01, nullptr, nullptr);
              },
              [&](auto, auto dy, auto x, auto dx) {
                return cudnnBatchNormalizationBackward(handle, kMode, &kOne, &kZero, &kOne, &kZero, shape, x,
                                                       shape, dy, shape, dx, per_channel, scale.get(),
                                                       dscale.get(), dbias.get(), 0.01, nullptr, nullptr);
              });
  auto [means, variances] = moments(input);
  const DeviceArray x(input), y(input), biased(variances);
  OK(cudnnBatchNormalizationForwardInference(handle, kMode, &kOne, &kZero, shape, x.get(), shape, y.get(),
                                             per_channel, scale.get(), bias.get(), mean.get(), biased.get(),
                                             0.01));
  CHECK_THAT(y.read(), close_to(formula(input, scales)));
  for (double& each : variances) each *= kImages * kArea / (kImages * kArea - 1.0);
  CHECK_THAT(variance.read(), close_to(variances));
}

TEST_CASE_METHOD(WithImages, "Reductions") {
  const auto [means, variances] = moments(input);
  Values largest(kChannels);
  for (int at = 0; at < kCount; ++at)
    largest[channel_of(at)] = std::max(largest[channel_of(at)], std::abs(input[at]));
  const Values norms = tabulate(kChannels, [&](int at) {
    return std::sqrt((variances[at] + means[at] * means[at]) * kImages * kArea);
  });
  for (const auto& [name, expected] : {std::pair{CUDNN_REDUCE_TENSOR_AVG, means},
                                       {CUDNN_REDUCE_TENSOR_AMAX, largest},
                                       {CUDNN_REDUCE_TENSOR_NORM2, norms}}) {
    cudnnReduceTensorDescriptor_t how = nullptr;
    OK(cudnnCreateReduceTensorDescriptor(&how));
    OK(cudnnSetReduceTensorDescriptor(how, name, CUDNN_DATA_DOUBLE, CUDNN_PROPAGATE_NAN, {}, {}));
    const DeviceArray x(input), y(noise(kChannels));
    OK(cudnnReduceTensor(handle, how, nullptr, 0, nullptr, 0, &kOne, shape, x.get(), &kZero,
                         tensor({1, kChannels, 1, 1}), y.get()));
    CHECK_THAT(y.read(), close_to(expected));
  }
}

TEST_CASE_METHOD(WithImages, "Grid sampling, with zeros outside") {
  cudnnSpatialTransformerDescriptor_t how = nullptr;
  OK(cudnnCreateSpatialTransformerDescriptor(&how));
  OK(cudnnSetSpatialTransformerNdDescriptor(how, CUDNN_SAMPLER_BILINEAR, CUDNN_DATA_DOUBLE, 4,
                                            Sizes{kImages, kChannels, kSide, kSide}.data()));
  Values points = noise(kImages * kArea * 2);
  for (double& point : points) point *= 1.3;
  const DeviceArray grid(points), dgrid(points);
  const auto formula = [&](const Values& x, const Values& where) {
    return tabulate(kCount, [&](int at) {
      const auto weight = [&](int axis, int pixel) {
        const double place =
            (where[(at / kArea / kChannels * kArea + at % kArea) * 2 + axis] + 1) / 2 * (kSide - 1);
        return std::max(0.0, 1 - std::abs(place - pixel));
      };
      double sum = 0;
      for (int pixel = 0; pixel < kArea; ++pixel)
        sum += weight(0, pixel % kSide) * weight(1, pixel / kSide) * x[at - at % kArea + pixel];
      return sum;
    });
  };
  Values weights(kCount);
  check_layer([&](const Values& x) { return formula(x, points); },
              [&](auto x, auto y) {
                return cudnnSpatialTfSamplerForward(handle, how, &kOne, shape, x, grid.get(), &kZero, shape,
                                                    y);
              },
              [&](auto, auto dy, auto x, auto dx) {
                OK(cudaMemcpy(weights.data(), dy, kCount * sizeof *dy, cudaMemcpyDeviceToHost));
                return cudnnSpatialTfSamplerBackward(handle, how, &kOne, shape, x, &kZero, shape, dx, &kOne,
                                                     shape, dy, grid.get(), &kZero, dgrid.get());
              });
  check_gradient([&](const Values& where) { return formula(input, where); }, points, weights, dgrid.read());
}

}  // namespace
