#include "libraries/cudnn/line_kernels.h"
#include "libraries/cudnn/walk.cuh"

namespace transom::cudnn {

template <class S>
TRANSOM_DEVICE void Reduce<S>::run() const {
  using enum Reduction;
  struct Partial {
    S value;
    uint32_t index;
  };
  const bool multiplies = reduction == kProduct || reduction == kNonzeroProduct;
  const bool chooses = reduction >= kMinimum && reduction <= kGreatestMagnitude;
  const auto combine = [&](Partial a, Partial b) -> Partial {
    if (!chooses) return {multiplies ? a.value * b.value : a.value + b.value, 0};
    if (a.value != a.value || b.value != b.value) {
      if (a.value == a.value || b.value == b.value) return (a.value != a.value) == keeps_nans ? a : b;
    } else if (a.value != b.value) {
      return a.value > b.value ? a : b;
    }
    return a.index < b.index ? a : b;
  };
  const Team team(all);
  Partial total{chooses ? -kInfinity<S> : multiplies ? 1 : 0, ~0u};
  team.for_each_point([&](Place<3> place, uint32_t) {
    S value = get<S>(x, place[kX]);
    if (reduction == kMinimum) value = -value;
    if (reduction == kGreatestMagnitude || reduction == kNorm1) value = abs(value);
    if (reduction == kNorm2) value *= value;
    if (reduction == kNonzeroProduct && value == 0) value = 1;
    total = combine(total, {value, static_cast<uint32_t>(place[kIndex] - team.start[kIndex])});
  });
  total = team.reduce(total, combine);
  if (!team.leads()) return;
  if (reduction == kMinimum) total.value = -total.value;
  if (reduction == kMean) total.value /= all.along.size;
  blend(result, team.start[kResult], alpha, reduction == kNorm2 ? sqrt(total.value) : total.value, beta);
  if (indices != nullptr) indices[team.start[kIndex]] = total.index;
}

template <class S>
TRANSOM_DEVICE void Softmax<S>::run() const {
  const Team team(all);
  const auto greater = [](S a, S b) { return a > b ? a : b; };
  S greatest = -kInfinity<S>, sum = 0;
  if (!dy) {
    team.for_each_point(
        [&](Place<3> place, uint32_t) { greatest = greater(greatest, get<S>(x, place[kX])); });
    greatest = team.reduce(greatest, greater);
  }
  team.for_each_point([&](Place<3> place, uint32_t) {
    const S value = get<S>(x, place[kX]);
    sum += dy ? get<S>(dy, place[kDy]) * (is_logarithm ? 1 : value) : exp(value - greatest);
  });
  sum = team.reduce(sum);
  team.for_each_point([&](Place<3> place, uint32_t) {
    S value = get<S>(x, place[kX]);
    if (dy) {
      const S gradient = get<S>(dy, place[kDy]);
      value = is_logarithm ? gradient - exp(value) * sum : value * (gradient - sum);
    } else {
      value = is_logarithm ? value - greatest - log(sum) : exp(value - greatest) / sum;
    }
    blend(result, place[kResult], alpha, value, beta);
  });
}

template <class S>
TRANSOM_DEVICE void BatchNorm<S>::run() const {
  using enum Pass;
  const Team team(all);
  const int parameter = team.start[kParameter];
  const bool is_gradient = pass >= kMeasureGradient;
  // Chan's formula, which keeps its precision where the mean is far from zero.
  const auto merge = [&](Moments<S> a, Moments<S> b) -> Moments<S> {
    if (is_gradient) return {0, a.first + b.first, a.second + b.second};
    const S count = a.count + b.count, gap = b.first - a.first, share = count == 0 ? 0 : b.count / count;
    return {count, a.first + gap * share, a.second + b.second + gap * gap * a.count * share};
  };
  const auto gradient_at = [&](Place<6> place) {
    return has_relu && !(get<S>(y, place[kY]) > 0) ? 0 : get<S>(dy, place[kDy]);
  };
  S centre = is_gradient ? get<S>(mean, parameter) : 0;
  Moments<S> total{};
  if (pass == kMeasure || pass == kMeasureGradient) {
    team.for_each_point([&](Place<6> place, uint32_t) {
      const S value = get<S>(x, place[kX]), gradient = is_gradient ? gradient_at(place) : 0;
      total =
          merge(total, {1, is_gradient ? gradient : value, is_gradient ? gradient * (value - centre) : 0});
    });
    total = team.reduce(total, merge);
    if (team.leads()) moments[team.line * gridDim.y + blockIdx.y] = total;
    return;
  }
  if (!team.exists) return;
  for (unsigned part = 0; pass != kInfer && part < gridDim.y; ++part)
    total = merge(total, moments[team.line * gridDim.y + part]);
  const S count = all.along.size;
  const bool records = team.leads() && blockIdx.y == 0;

  if (is_gradient) {
    const S inverse = get<S>(inverse_deviation, parameter), factor = get<S>(scale, parameter) * inverse;
    team.for_each_point([&](Place<6> place, uint32_t) {
      const S gradient = gradient_at(place), deviation = (get<S>(x, place[kX]) - centre) * inverse;
      if (z) put(z, place[kZ], gradient);
      blend(dx, place[kDx], alpha,
            factor * (gradient - (total.first + deviation * total.second * inverse) / count), beta);
    });
    if (records && scale_gradient)
      blend(scale_gradient, parameter, parameter_alpha, total.second * inverse, parameter_beta);
    if (records && bias_gradient)
      blend(bias_gradient, parameter, parameter_alpha, total.first, parameter_beta);
    return;
  }
  centre = pass == kInfer ? get<S>(running_mean, parameter) : total.first;
  const S inverse =
      1 / sqrt((pass == kInfer ? get<S>(running_variance, parameter) : total.second / count) + epsilon);
  if (records && pass == kTrain) {
    if (mean) put(mean, parameter, centre);
    if (inverse_deviation) put(inverse_deviation, parameter, inverse);
    if (running_mean) blend(running_mean, parameter, momentum, centre, 1 - momentum);
    if (running_variance)
      blend(running_variance, parameter, momentum, count > 1 ? total.second / (count - 1) : 0, 1 - momentum);
  }
  if (!y) return;
  const S factor = get<S>(scale, parameter) * inverse, shift = get<S>(bias, parameter);
  team.for_each_point([&](Place<6> place, uint32_t) {
    const S value = (get<S>(x, place[kX]) - centre) * factor + shift + (z ? get<S>(z, place[kZ]) : 0);
    blend(y, place[kY], alpha, has_relu && value < 0 ? 0 : value, beta);
  });
}

}  // namespace transom::cudnn

using namespace transom::cudnn;
TRANSOM_KERNEL_IN_TWO_TYPES(Reduce);
TRANSOM_KERNEL_IN_TWO_TYPES(Softmax);
TRANSOM_KERNEL_IN_TWO_TYPES(BatchNorm);
