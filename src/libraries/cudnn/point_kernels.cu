#include "libraries/cudnn/point_kernels.h"
#include "libraries/cudnn/walk.cuh"

namespace transom::cudnn {

template <class S>
TRANSOM_DEVICE S apply(const Function<S>& f, S x, S b, S t) {
  using enum Operator;
  const auto greater = [&](S first, S second) {
    if (first != first || second != second)
      return f.keeps_nans ? first + second : first == first ? first : second;
    return first > second ? first : second;
  };
  switch (f.name) {
    case kIdentity: return x;
    case kAdd: return x + b;
    case kAddSquare: return x + b * b;
    case kSubtract: return x - b;
    case kMultiply: return x * b;
    case kDivide: return x / b;
    case kMinimum: return -greater(-x, -b);
    case kMaximum: return greater(x, b);
    case kMagnitude: return abs(x);
    case kNegate: return -x;
    case kComplement: return 1 - x;
    case kReciprocal: return 1 / x;
    case kRoot: return sqrt(x);
    case kInverseRoot: return 1 / sqrt(x);
    case kExp: return exp(x);
    case kLog: return log(x);
    case kCeiling: return __builtin_elementwise_ceil(x);
    case kFloor: return __builtin_elementwise_floor(x);
    case kRelu:
      return x < f.lower && f.shape != 0 ? f.lower + f.shape * (x - f.lower)
                                         : -greater(-greater(x, f.lower), -f.upper);
    case kTanh: return tanh(x);
    case kSigmoid: return sigmoid(x);
    case kElu: return x > 0 ? x : f.shape * (exp(x) - 1);
    case kSwish: return x * sigmoid(f.shape * x);
    case kSoftplus: return (greater(f.shape * x, 0) + log(1 + exp(-abs(f.shape * x)))) / f.shape;
    case kGelu: return x * normal_distribution(x);
    case kGeluByTanh: return x * gelu_gate(x);
    case kReluGradient: return t > f.lower && t < f.upper ? x : 0;
    case kTanhGradient: return x * (1 - b * b);
    case kSigmoidGradient: return x * b * (1 - b);
    case kEluGradient: return t > 0 ? x : x * (b + f.shape);
    case kSwishGradient: return x * sigmoid(f.shape * t) * (1 + f.shape * t * sigmoid(-f.shape * t));
  }
  __builtin_unreachable();
}

template <class S>
TRANSOM_DEVICE void Pointwise<S>::run() const {
  for_each_point(walk, [&](Place<4> place) {
    const auto input = [&](int index) {
      return inputs[index] ? factors[index] * get<S>(inputs[index], place[1 + index]) : factors[index];
    };
    blend(result, place[0], alpha, apply(function, input(0), input(1), input(2)), beta);
  });
}

// SplitMix64, which can start anywhere in its sequence.
TRANSOM_DEVICE void DrawMask::run() const {
  const auto mix = [](uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  };
  for (int64_t index = grid_thread(); index < count; index += grid_threads()) {
    const uint32_t bits = mix(mix(state[0]) + (state[1] + index + 1) * 0x9e3779b97f4a7c15) >> 40;
    mask[index] = bits * 0x1p-24f >= probability;
  }
}

TRANSOM_DEVICE void AdvanceState::run() const { state[1] += count; }

TRANSOM_DEVICE void Upload::run() const {
  if (grid_thread() < count) to[grid_thread()] = values[grid_thread()];
}

struct Range {
  int first, end;
  constexpr Range within(int count) const { return {first < 0 ? 0 : first, end < count ? end : count}; }
  constexpr int size() const { return end > first ? end - first : 0; }
};

template <class Body>
TRANSOM_DEVICE void for_each_in_box(Range deep, Range high, Range wide, Body body) {
  for (int d = deep.first; d < deep.end; ++d) {
    for (int h = high.first; h < high.end; ++h) {
      for (int w = wide.first; w < wide.end; ++w) body(d, h, w);
    }
  }
}

template <class S>
TRANSOM_DEVICE void Pooling<S>::run() const {
  for_each_point(walk, [&](Place<6> place) {
    const auto offset_in_x = [&](int d, int h, int w) {
      return place[kX] + d * axes[0].x_stride + h * axes[1].x_stride + w * axes[2].x_stride;
    };
    struct Window {
      S value;
      int count, chosen;
    };
    const auto pool = [&](int d, int h, int w, bool reads) {
      const auto range = [&](int axis, int output) {
        const int first = output * axes[axis].step - axes[axis].padding;
        return Range{first, first + axes[axis].window}.within(axes[axis].inputs);
      };
      const Range deep = range(0, d), high = range(1, h), wide = range(2, w);
      Window found{takes_maximum ? -kInfinity<S> : 0,
                   counts_padding ? axes[0].window * axes[1].window * axes[2].window
                                  : deep.size() * high.size() * wide.size(),
                   offset_in_x(deep.first, high.first, wide.first)};
      if (!reads) return found;
      for_each_in_box(deep, high, wide, [&](int i, int j, int k) {
        const S value = get<S>(x, offset_in_x(i, j, k));
        if (!takes_maximum) {
          found.value += value;
        } else if (value > found.value || (keeps_nans && value != value)) {
          found.value = value, found.chosen = offset_in_x(i, j, k);
        }
      });
      return found;
    };
    const int own[] = {place[kCoordinates], place[kCoordinates + 1], place[kCoordinates + 2]};
    S value = 0;
    if (dy) {
      const auto covering = [&](int axis) {
        const Axis& a = axes[axis];
        const int last = own[axis] + a.padding;
        return Range{last < a.window ? 0 : (last - a.window) / a.step + 1, last / a.step + 1}.within(
            a.outputs);
      };
      for_each_in_box(covering(0), covering(1), covering(2), [&](int d, int h, int w) {
        const Window window = pool(d, h, w, takes_maximum);
        const S gradient =
            get<S>(dy, place[kDy] + d * axes[0].dy_stride + h * axes[1].dy_stride + w * axes[2].dy_stride);
        value += !takes_maximum                                         ? gradient / window.count
                 : window.chosen == offset_in_x(own[0], own[1], own[2]) ? gradient
                                                                        : 0;
      });
    } else {
      const Window window = pool(own[0], own[1], own[2], true);
      value = takes_maximum || window.count == 0 ? window.value : window.value / window.count;
    }
    blend(result, place[kResult], alpha, value, beta);
  });
}

template <class S>
TRANSOM_DEVICE void ResponseNorm<S>::run() const {
  for_each_point(walk, [&](Place<4> place) {
    const int own = place[kChannel], behind = (window - 1) / 2, ahead = window - 1 - behind;
    const auto x_at = [&](int channel) { return get<S>(x, place[kX] + (channel - own) * x_stride); };
    const auto base_at = [&](int channel) {
      const Range range = Range{channel - behind, channel + ahead + 1}.within(channels);
      S sum = 0;
      for (int other = range.first; other < range.end; ++other) sum += x_at(other) * x_at(other);
      return offset + weight * sum;
    };
    S value = (dy ? get<S>(dy, place[kDy]) : x_at(own)) * exp(-power * log(base_at(own)));
    const Range range = Range{own - ahead, own + behind + 1}.within(dy ? channels : 0);
    for (int other = range.first; other < range.end; ++other) {
      value -= 2 * weight * power * x_at(own) * x_at(other) *
               get<S>(dy, place[kDy] + (other - own) * dy_stride) * exp(-(power + 1) * log(base_at(other)));
    }
    blend(result, place[kResult], alpha, value, beta);
  });
}

template <class S>
TRANSOM_DEVICE void AffineGrid<S>::run() const {
  const int points = height * width;
  const auto term = [&](int point, int column) -> S {
    const int count = column == 0 ? width : height, index = column == 0 ? point % width : point / width;
    return column == 2 ? 1 : count == 1 ? 0 : S(2 * index) / (count - 1) - 1;
  };
  if (!is_gradient) {
    for (int64_t index = grid_thread(); index < int64_t{2} * images * points; index += grid_threads()) {
      S sum = 0;
      for (int column = 0; column < 3; ++column)
        sum += get<S>(matrices, index / 2 / points * 6 + index % 2 * 3 + column) *
               term(index / 2 % points, column);
      put(grid, index, sum);
    }
    return;
  }
  for (int entry = 0; entry < 6; ++entry) {
    S sum = 0;
    for (int point = threadIdx.x; point < points; point += blockDim.x)
      sum += get<S>(grid, (int64_t{blockIdx.x} * points + point) * 2 + entry / 3) * term(point, entry % 3);
    sum = block_reduce(sum);
    if (threadIdx.x == 0) put(matrices, int64_t{blockIdx.x} * 6 + entry, sum);
  }
}

template <class S>
TRANSOM_DEVICE void Sampling<S>::run() const {
  for_each_point(walk, [&](Place<4> place) {
    const S half_width = S(width - 1) / 2, half_height = S(height - 1) / 2;
    const S across = (get<S>(grid, place[kGrid]) + 1) * half_width,
            down = (get<S>(grid, place[kGrid] + 1) + 1) * half_height;
    const S left = __builtin_elementwise_floor(across), top = __builtin_elementwise_floor(down);
    S slope_across = 0, slope_down = 0;
    for (int channel = 0; channel < channels; ++channel) {
      const int in_y = place[kY] + channel * y_stride;
      S sum = 0;
      for (int corner = 0; corner < 4; ++corner) {
        const S column = left + corner % 2, row = top + corner / 2;
        if (!(column >= 0 && column < width && row >= 0 && row < height)) continue;
        const S by_column = 1 - abs(across - column), by_row = 1 - abs(down - row);
        const S value = get<S>(
            x, place[kX] + channel * x_strides[0] + int(row) * x_strides[1] + int(column) * x_strides[2]);
        sum += value * by_column * by_row;
        if (sums == nullptr) continue;
        const S gradient = get<S>(y, in_y);
        atomic_add(sums + place[kSums] + (channel * height + int(row)) * width + int(column),
                   gradient * by_column * by_row);
        slope_across += (corner % 2 == 0 ? -by_row : by_row) * value * gradient;
        slope_down += (corner / 2 == 0 ? -by_column : by_column) * value * gradient;
      }
      if (sums == nullptr) blend(y, in_y, alpha, sum, beta);
    }
    if (sums == nullptr) return;
    blend(grid_gradient, place[kGrid], alpha, slope_across * half_width, beta);
    blend(grid_gradient, place[kGrid] + 1, alpha, slope_down * half_height, beta);
  });
}

}  // namespace transom::cudnn

using namespace transom::cudnn;
TRANSOM_KERNEL_IN_TWO_TYPES(Pointwise);
TRANSOM_KERNEL_IN_TWO_TYPES(Pooling);
TRANSOM_KERNEL_IN_TWO_TYPES(ResponseNorm);
TRANSOM_KERNEL_IN_TWO_TYPES(AffineGrid);
TRANSOM_KERNEL_IN_TWO_TYPES(Sampling);
TRANSOM_KERNEL(DrawMask);
TRANSOM_KERNEL(AdvanceState);
TRANSOM_KERNEL(Upload);
