// What cuDNN's tests share.
#pragma once
#include <cudnn.h>

#include <catch2/catch_approx.hpp>
#include <catch2/matchers/catch_matchers_vector.hpp>
#include <functional>
#include <numeric>
#include <random>

#include "fixtures.h"

using Sizes = std::vector<int>;
using Values = std::vector<double>;
constexpr double kOne = 1, kZero = 0;

inline int count_of(const Sizes& sizes) {
  return std::reduce(sizes.begin(), sizes.end(), 1, std::multiplies());
}

inline cudnnTensorDescriptor_t tensor(const Sizes& sizes, cudnnDataType_t type = CUDNN_DATA_DOUBLE,
                                      cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW) {
  cudnnTensorDescriptor_t made = nullptr;
  OK(cudnnCreateTensorDescriptor(&made));
  OK(cudnnSetTensorNdDescriptorEx(made, format, type, std::ssize(sizes), sizes.data()));
  return made;
}

inline auto close_to(const Values& expected) {
  return Catch::Matchers::Approx(expected).epsilon(1e-9).margin(1e-12);
}

struct WithCudnn {
  WithCudnn() { OK(cudnnCreate(&handle)); }
  WithCudnn(const WithCudnn&) = delete;
  WithCudnn& operator=(const WithCudnn&) = delete;
  ~WithCudnn() { cudnnDestroy(handle); }

  int pick(int count) { return static_cast<int>(random() % count); }

  // Between -1 and 1.
  Values noise(size_t count) {
    Values values(count);
    for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(random);
    return values;
  }

  // Compares `dx` with a central difference of the host's function, in a random direction.
  void check_gradient(const std::function<Values(const Values&)>& function, const Values& x, const Values& dy,
                      const Values& dx, double tolerance = 1e-6) {
    constexpr double kStep = 1e-6;
    const Values direction = noise(x.size());
    const auto along = [&](double step) {
      Values moved = x;
      for (size_t index = 0; index < x.size(); ++index) moved[index] += step * direction[index];
      return std::inner_product(dy.begin(), dy.end(), function(moved).begin(), 0.0);
    };
    CHECK(std::inner_product(dx.begin(), dx.end(), direction.begin(), 0.0) ==
          Catch::Approx((along(kStep) - along(-kStep)) / (2 * kStep)).epsilon(tolerance));
  }

  cudnnHandle_t handle = nullptr;
  std::mt19937 random{1};
};
