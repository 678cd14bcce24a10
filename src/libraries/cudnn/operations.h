// Walks over tensors, and the operations that the rest is built from. They run in stream order.
#pragma once
#include <algorithm>
#include <span>

#include "libraries/cudnn/line_kernels.h"
#include "libraries/cudnn/point_kernels.h"
#include "libraries/cudnn/tensor.h"
#include "support/arithmetic.h"

namespace transom::cudnn {

template <int kCount>
struct Axis {
  int64_t count;
  std::array<int64_t, kCount> strides;
};
template <int kCount>
using Axes = std::vector<Axis<kCount>>;

// The axes of the first tensor. A tensor with a size of 1, or with no axes, is repeated along one.
template <int kCount>
Axes<kCount> axes_of(const std::array<Tensor, kCount>& tensors) {
  Axes<kCount> axes(tensors[0].rank());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    axes[axis].count = tensors[0].sizes[axis];
    for (int index = 0; index < kCount; ++index) {
      const Tensor& tensor = tensors[index];
      const int64_t size = axis < tensor.rank() ? tensor.sizes[axis] : 1;
      require(size == 1 || size == axes[axis].count, "a tensor's size is neither 1 nor that of the others");
      axes[axis].strides[index] = size == 1 ? 0 : tensor.strides[axis];
    }
  }
  return axes;
}

// In the order in which one of the tensors lies in memory, and with as few axes as will do.
template <int kCount>
Walk<kCount> make_walk(Axes<kCount> axes, int leader = 0) {
  std::erase_if(axes, [](const Axis<kCount>& axis) { return axis.count == 1; });
  std::ranges::stable_sort(axes, {},
                           [&](const Axis<kCount>& axis) { return std::abs(axis.strides[leader]); });
  Walk<kCount> walk;
  std::array<uint64_t, kCount> reach{};
  for (const auto& [count, strides] : axes) {
    if (count == 0) return {.size = 0};
    const int last = walk.rank - 1;
    bool continues = last >= 0;
    for (int index = 0; index < kCount; ++index) {
      reach[index] = saturating_sum(reach[index], saturating_product(count - 1, std::abs(strides[index])));
      continues = continues && strides[index] == int64_t{walk.strides[last][index]} * walk.counts[last].value;
    }
    require_supported(
        std::ranges::max(reach) <= INT32_MAX && saturating_product(walk.size, count) <= INT32_MAX,
        "a tensor has 2^31 elements or more");
    walk.size *= count;
    if (continues) {
      walk.counts[last] = walk.counts[last].value * count;
    } else {
      std::ranges::copy(strides, walk.strides[walk.rank].of);
      walk.counts[walk.rank++] = count;
    }
  }
  return walk;
}

// Teams are no larger than it takes to fill a GPU, or to read neighbouring elements together.
template <int kCount>
Lines<kCount> make_lines(const Axes<kCount>& lines, const Axes<kCount>& along, int leader = 0) {
  constexpr uint32_t kEnoughThreads = 1 << 17, kWarp = 32;
  Lines<kCount> all{make_walk(lines, leader), make_walk(along, leader)};
  all.are_interleaved = all.lines.rank != 0 &&
                        (all.along.rank == 0 ||
                         std::abs(all.lines.strides[0][leader]) <= std::abs(all.along.strides[0][leader]));
  const uint32_t for_filling = kEnoughThreads / std::max(all.lines.size, 1U);
  const uint32_t wanted =
      all.are_interleaved
          ? std::min(for_filling, kBlockSize / std::bit_ceil(std::clamp(all.lines.size, 1U, kWarp)))
          : std::max(for_filling, kWarp);
  all.team_shift = std::bit_width(std::clamp(std::min(wanted, all.along.size / 4), 1U, kBlockSize)) - 1;
  return all;
}

// Lines run along the axes for which `is_along` holds.
template <int kCount>
Lines<kCount> split_into_lines(const Axes<kCount>& axes, auto is_along) {
  Axes<kCount> lines, along;
  for (size_t axis = 0; axis < axes.size(); ++axis) (is_along(axis) ? along : lines).push_back(axes[axis]);
  return make_lines(lines, along);
}

template <int kCount>
Shape shape_of(const Lines<kCount>& all, unsigned parts = 1) {
  return {{static_cast<unsigned>(divide_up(all.lines.size, all.teams_in_block())), parts}};
}

// Without data, it is the factor alone.
struct Term {
  Tensor tensor;
  double factor = 1;
};

// result = alpha value + beta result.
struct Output {
  Tensor tensor;
  double alpha = 1, beta = 0;
};

inline Output blended(const void* alpha, const void* beta, const Tensor& tensor) {
  return {tensor, factor_for(tensor, alpha), factor_for(tensor, beta)};
}

void pointwise(CUstream stream, const Function<double>& function, const std::array<Term, 3>& inputs,
               const Output& result);

inline void assign(CUstream stream, const Output& to, const Term& from) { pointwise(stream, {}, {from}, to); }

// Along the axes in which the result has a size of 1.
void reduce(CUstream stream, Reduction reduction, const Tensor& x, const Output& result,
            bool keeps_nans = true, uint32_t* indices = nullptr);

void upload(CUstream stream, int32_t* to, std::span<const int32_t> values);

struct ActivationDescriptor : Object {
  cudnnActivationMode_t mode = CUDNN_ACTIVATION_IDENTITY;
  cudnnNanPropagation_t nans{};
  double coefficient = 0, swish_beta = 1;

  Function<double> function(bool is_gradient = false) const;
};

}  // namespace transom::cudnn
