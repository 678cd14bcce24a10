// The bridge to MIOpen.
#pragma once
#include <vector>

#include "libraries/common/elements.h"
#include "libraries/common/launch.h"

namespace transom::rocm {

struct Convolution {
  enum class Result { kY, kX, kW };
  using Sizes = std::vector<int64_t>;
  struct Tensor {
    maths::Element type;
    Sizes sizes, strides;
    auto operator<=>(const Tensor&) const = default;
  };

  Result result;
  Tensor x, w, y;
  Sizes paddings, steps, dilations;
  int64_t groups;
  auto operator<=>(const Convolution&) const = default;
};

// Returns false, having done nothing, unless MIOpen has a tuned and deterministic kernel for it.
bool run_convolution(CUstream stream, const Convolution& problem, const void* x, const void* w,
                     const void* y);

}  // namespace transom::rocm
