#include "libraries/cudnn/operations.h"

namespace transom::cudnn {

void pointwise(CUstream stream, const Function<double>& function, const std::array<Term, 3>& inputs,
               const Output& result) {
  const auto& [x, b, t] = inputs;
  const Walk<4> walk = make_walk(axes_of<4>({result.tensor, x.tensor, b.tensor, t.tensor}));
  const bool has_doubles =
      std::ranges::any_of(inputs, [](const Term& term) { return term.tensor.type == Element::kF64; });
  with_arithmetic(has_doubles ? Element::kF64 : result.tensor.type, [&]<class S>(S) {
    launch(stream, cover(walk.size),
           Pointwise<S>{walk,
                        result.tensor,
                        {x.tensor, b.tensor, t.tensor},
                        {S(x.factor), S(b.factor), S(t.factor)},
                        S(result.alpha),
                        S(result.beta),
                        Function<S>(function)});
  });
}

void reduce(CUstream stream, Reduction reduction, const Tensor& x, const Output& result, bool keeps_nans,
            uint32_t* indices) {
  Axes<3> axes = axes_of<3>({x, result.tensor});
  const auto is_along = [&](size_t axis) {
    return axis >= result.tensor.rank() || result.tensor.sizes[axis] == 1;
  };
  std::array<int64_t, 2> counts{1, 1};
  for (size_t axis = axes.size(); indices != nullptr && axis-- > 0;) {
    axes[axis].strides[Reduce<float>::kIndex] = counts[is_along(axis)];
    counts[is_along(axis)] *= axes[axis].count;
  }
  const Lines<3> all = split_into_lines(axes, is_along);
  with_arithmetic(x.type, [&]<class S>(S) {
    launch(stream, shape_of(all),
           Reduce<S>{all, x, result.tensor, indices, reduction, keeps_nans, S(result.alpha), S(result.beta)});
  });
}

void upload(CUstream stream, int32_t* to, std::span<const int32_t> values) {
  for (size_t first = 0; first < values.size(); first += Upload::kCapacity) {
    Upload part{to + first, static_cast<int>(std::min<size_t>(values.size() - first, Upload::kCapacity))};
    std::copy_n(&values[first], part.count, part.values);
    launch(stream, cover(part.count), part);
  }
}

Function<double> ActivationDescriptor::function(bool is_gradient) const {
  using enum Operator;
  const auto named = [&](Operator forward, Operator gradient, double shape = 0) {
    return Function<double>{
        .name = is_gradient ? gradient : forward, .shape = shape, .keeps_nans = nans == CUDNN_PROPAGATE_NAN};
  };
  Function<double> relu = named(kRelu, kReluGradient);
  switch (mode) {
    case CUDNN_ACTIVATION_SIGMOID: return named(kSigmoid, kSigmoidGradient);
    case CUDNN_ACTIVATION_TANH: return named(kTanh, kTanhGradient);
    case CUDNN_ACTIVATION_ELU: return named(kElu, kEluGradient, coefficient);
    case CUDNN_ACTIVATION_SWISH: return named(kSwish, kSwishGradient, swish_beta);
    case CUDNN_ACTIVATION_CLIPPED_RELU: relu.upper = coefficient; [[fallthrough]];
    case CUDNN_ACTIVATION_RELU: return relu;
    default: return {};
  }
}

}  // namespace transom::cudnn
