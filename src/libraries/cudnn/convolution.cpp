#include "libraries/cudnn/convolution.h"

#include <numeric>
#include <optional>

#include "libraries/cudnn/correlation.h"
#include "libraries/dense/operations.h"
#include "libraries/rocm/convolution.h"

namespace transom::cudnn {
namespace {

using Move = Axis<kOperands>;
using Result = Convolution::Result;

// Coordinates stay well below the kernel's mark for what is absent.
constexpr int64_t kMaxCoordinate = 1 << 29;

// A correlation, before it is given to one of the kernels.
struct Problem {
  Tensor image, filter;
  Axes<kOperands> groups, lines, outputs, depth;
  std::array<int64_t, kOperands> origin{};
  std::array<uint32_t, 3> limits{1, 1, 1};
};

Move move(int64_t count, std::initializer_list<std::pair<int, int64_t>> strides) {
  Move made{count, {}};
  for (const auto& [operand, stride] : strides) made.strides[operand] = stride;
  return made;
}

// Sets the strides of the result and its addends, for steps of `scale` along an axis of theirs.
Move in_result(const Convolution& c, size_t axis, Move made, int64_t scale = 1) {
  made.strides[kResult] = c.output().strides[axis] * scale;
  for (size_t index = 0; index < c.addends.size(); ++index) {
    const Tensor& addend = c.addends[index].tensor;
    made.strides[kAddends + index] = addend.sizes[axis] == 1 ? 0 : addend.strides[axis] * scale;
  }
  return made;
}

// Steps of `scale` along one of the image's own axes.
Move in_image(const Tensor& image, size_t axis, int64_t count, int64_t scale) {
  return move(count, {{kImage, image.strides[axis] * scale}, {kCoordinates + axis - 2, scale}});
}

void shift(Problem& problem, const Move& by) {
  for (int operand = 0; operand < kOperands; ++operand)
    problem.origin[operand] += by.count * by.strides[operand];
}

Problem start_problem(const Tensor& image, const Tensor& filter) {
  Problem problem{image, filter};
  for (size_t axis = 2; axis < image.rank(); ++axis) problem.limits[axis - 2] = image.sizes[axis];
  return problem;
}

Problem forward_problem(const Convolution& c) {
  const auto& [x, w, y] = std::tie(c.x, c.w, c.y);
  const int64_t outputs = w.sizes[0] / c.groups();
  Problem p = start_problem(x, w);
  p.groups = {in_result(
      c, 1, move(c.groups(), {{kImage, w.sizes[1] * x.strides[1]}, {kFilter, outputs * w.strides[0]}}),
      outputs)};
  p.outputs = {in_result(c, 1, move(outputs, {{kFilter, w.strides[0]}}))};
  p.lines = {in_result(c, 0, move(x.sizes[0], {{kImage, x.strides[0]}}))};
  p.depth = {move(w.sizes[1], {{kImage, x.strides[1]}, {kFilter, w.strides[1]}})};
  for (size_t axis = 2; axis < x.rank(); ++axis) {
    p.lines.push_back(in_result(c, axis, in_image(x, axis, y.sizes[axis], c.window.steps[axis - 2])));
    p.depth.push_back(in_image(x, axis, w.sizes[axis], c.window.dilations[axis - 2]));
    p.depth.back().strides[kFilter] = w.strides[axis];
    shift(p, in_image(x, axis, c.window.before[axis - 2], -1));
  }
  return p;
}

// The batch and the pixels are summed over, and dy is the filter.
Problem weights_problem(const Convolution& c) {
  const auto& [x, w, y] = std::tie(c.x, c.w, c.y);
  const int64_t outputs = w.sizes[0] / c.groups();
  Problem p = start_problem(x, y);
  p.groups = {in_result(
      c, 0, move(c.groups(), {{kImage, w.sizes[1] * x.strides[1]}, {kFilter, outputs * y.strides[1]}}),
      outputs)};
  p.outputs = {in_result(c, 0, move(outputs, {{kFilter, y.strides[1]}}))};
  p.lines = {in_result(c, 1, move(w.sizes[1], {{kImage, x.strides[1]}}))};
  p.depth = {move(x.sizes[0], {{kImage, x.strides[0]}, {kFilter, y.strides[0]}})};
  for (size_t axis = 2; axis < x.rank(); ++axis) {
    p.lines.push_back(in_result(c, axis, in_image(x, axis, w.sizes[axis], c.window.dilations[axis - 2])));
    p.depth.push_back(in_image(x, axis, y.sizes[axis], c.window.steps[axis - 2]));
    p.depth.back().strides[kFilter] = y.strides[axis];
    shift(p, in_image(x, axis, c.window.before[axis - 2], -1));
  }
  return p;
}

// With a stride of s, the pixels of dx that are s apart meet the same taps, so each such set is a correlation
// of dy with a part of the filter.
std::vector<Problem> input_problems(const Convolution& c) {
  const auto& [x, w, y] = std::tie(c.x, c.w, c.y);
  const int64_t inputs = w.sizes[0] / c.groups(), outputs = w.sizes[1];
  Problem first = start_problem(y, w);
  first.groups = {in_result(
      c, 1, move(c.groups(), {{kImage, inputs * y.strides[1]}, {kFilter, inputs * w.strides[0]}}), outputs)};
  first.outputs = {in_result(c, 1, move(outputs, {{kFilter, w.strides[1]}}))};
  first.lines = {in_result(c, 0, move(x.sizes[0], {{kImage, y.strides[0]}}))};
  first.depth = {move(inputs, {{kImage, y.strides[1]}, {kFilter, w.strides[0]}})};
  std::vector problems{first};
  for (size_t axis = 2; axis < x.rank(); ++axis) {
    const int64_t step = c.window.steps[axis - 2], dilation = c.window.dilations[axis - 2],
                  period = step / std::gcd(step, dilation);
    for (const Problem& partial : std::exchange(problems, {})) {
      for (int64_t phase = 0; phase < std::min(step, x.sizes[axis]); ++phase) {
        const int64_t padded = phase + c.window.before[axis - 2];
        int64_t tap = 0;
        while (tap < w.sizes[axis] && (padded - tap * dilation) % step != 0) ++tap;
        Problem& p = problems.emplace_back(partial);
        p.lines.push_back(
            in_result(c, axis, in_image(y, axis, divide_up(x.sizes[axis] - phase, step), 1), step));
        p.depth.push_back(
            in_image(y, axis, divide_up(w.sizes[axis] - tap, period), -period * dilation / step));
        p.depth.back().strides[kFilter] = period * w.strides[axis];
        shift(p, in_result(c, axis, move(phase, {})));
        shift(p, move(tap, {{kFilter, w.strides[axis]}}));
        shift(p, in_image(y, axis, (padded - tap * dilation) / step, 1));
      }
    }
  }
  return problems;
}

// A coordinate that never leaves the image need not be followed, and then more axes merge.
void drop_needless_coordinates(Problem& p) {
  for (int axis = 0; axis < 3; ++axis) {
    const int operand = kCoordinates + axis;
    int64_t least = p.origin[operand], most = least;
    for (const auto* moves : {&p.lines, &p.depth}) {
      for (const auto& [count, strides] : *moves)
        (strides[operand] < 0 ? least : most) += (count - 1) * strides[operand];
    }
    if (least < 0 || most >= p.limits[axis]) continue;
    p.origin[operand] = 0;
    for (auto* moves : {&p.lines, &p.depth}) {
      for (Move& each : *moves) each.strides[operand] = 0;
    }
  }
}

template <class S>
Correlation<S> correlation_of(const Convolution& c, const Problem& p) {
  Correlation<S> made{.image = p.image,
                      .filter = p.filter,
                      .result = c.output(),
                      .alpha = S(c.alpha),
                      .has_relu = c.has_relu};
  for (size_t index = 0; index < c.addends.size(); ++index) {
    made.addends[index] = c.addends[index].tensor;
    made.factors[index] = c.addends[index].factor;
  }
  std::ranges::copy(p.origin, made.origin.of);
  std::ranges::copy(p.limits, made.limits);
  return made;
}

Gathering gathering_of(const Problem& p, int operand, const Walk<kOperands>& lines,
                       const Walk<kOperands>& depth) {
  const Tensor& tensor = operand == kImage ? p.image : p.filter;
  const int run = 16 / size_of(tensor.type);
  const Spot& first = depth.strides[0];
  bool is_whole =
      depth.rank != 0 && first[operand] == 1 && depth.counts[0].value % run == 0 &&
      p.origin[operand] % run == 0 && reinterpret_cast<uintptr_t>(tensor.start) % 16 == 0 &&
      (operand == kFilter || (first[kCoordinates] | first[kCoordinates + 1] | first[kCoordinates + 2]) == 0);
  for (int axis = 1; axis < depth.rank; ++axis) is_whole &= depth.strides[axis][operand] % run == 0;
  for (int axis = 0; axis < lines.rank; ++axis) is_whole &= lines.strides[axis][operand] % run == 0;
  is_whole &= p.groups[0].count == 1 || p.groups[0].strides[operand] % run == 0;
  return {is_whole, lines.rank != 0 &&
                        (depth.rank == 0 || std::abs(lines.strides[0][operand]) < std::abs(first[operand]))};
}

template <class T, bool kOnMatrixUnits>
void correlate_in_tiles(CUstream stream, const Convolution& c, const Problem& p) {
  constexpr uint32_t kSteps = kSlabBytes / sizeof(T), kLeastPerPart = 16 * kSteps;
  CorrelateInTiles<T, kOnMatrixUnits> kernel{correlation_of<float>(c, p), make_walk(p.groups),
                                             make_walk(p.lines, kImage), make_walk(p.outputs),
                                             make_walk(p.depth, kImage)};
  // Where the image's lines are contiguous, its order along k does not matter, and the filter's may.
  if (gathering_of(p, kImage, kernel.lines, kernel.depth).is_across_lines)
    kernel.depth = make_walk(p.depth, kFilter);
  kernel.of_image = gathering_of(p, kImage, kernel.lines, kernel.depth);
  kernel.of_filter = gathering_of(p, kFilter, kernel.outputs, kernel.depth);
  kernel.stores_along_lines =
      std::abs(kernel.lines.strides[0][kResult]) < std::abs(p.outputs[0].strides[kResult]);
  const uint64_t tiles = kernel.groups.size * divide_up(kernel.lines.size, kTileLines) *
                         divide_up(kernel.outputs.size, kTileOutputs);

  // A filter's gradient has few tiles, and long sums.
  const Tensor& result = c.output();
  const bool can_split =
      c.result == Result::kW && !c.has_relu && !c.window.is_flipped &&
      (c.addends.empty() || (c.addends.size() == 1 && c.addends[0].tensor.start == result.start));
  const uint64_t wanted =
      can_split ? 2 * device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) / tiles : 1;
  const uint64_t most =
      std::min<uint64_t>({wanted, kernel.depth.size / kLeastPerPart, uint64_t{INT32_MAX} / result.span()});
  kernel.depth_per_part =
      align_up(divide_up(std::max(kernel.depth.size, 1U), std::max<uint64_t>(most, 1)), kSteps);
  const unsigned parts = divide_up(kernel.depth.size, kernel.depth_per_part);
  if (parts <= 1) return launch(stream, {{static_cast<unsigned>(tiles)}}, kernel);

  const Scratch room(stream, parts * result.span() * sizeof(float));
  Tensor partial{Element::kF32, result.sizes, result.strides, room.as<float>()};
  partial.sizes.push_back(parts);
  partial.strides.push_back(kernel.part_stride = result.span());
  kernel.result = partial;
  kernel.addends[0] = {};
  launch(stream, {{static_cast<unsigned>(tiles), parts}}, kernel);
  reduce(stream, Reduction::kSum, partial, {result, 1, c.addends.empty() ? 0 : c.addends[0].factor});
}

void correlate(CUstream stream, const Convolution& c, Problem p) {
  constexpr int64_t kLeastOutputsForTiles = 4;
  drop_needless_coordinates(p);
  const Element type = p.image.type;
  if (p.filter.type == type && p.outputs[0].count >= kLeastOutputsForTiles) {
    if (type == Element::kF16) return correlate_in_tiles<Half, true>(stream, c, p);
    if (type == Element::kBf16) return correlate_in_tiles<Bfloat16, true>(stream, c, p);
    if (type == Element::kF32)
      return (dense::has_wide_matrix_units() ? correlate_in_tiles<float, true>
                                             : correlate_in_tiles<float, false>)(stream, c, p);
  }
  for (const auto* more : {&p.outputs, &p.groups}) p.lines.insert(p.lines.end(), more->begin(), more->end());
  const Lines<kOperands> all = make_lines(p.lines, p.depth, c.result == Result::kW ? kImage : kResult);
  with_arithmetic(type, [&]<class S>(S) {
    launch(stream, shape_of(all), CorrelateDirectly<S>{correlation_of<S>(c, p), all});
  });
}

const void* advanced(const Tensor& tensor, int64_t elements) {
  return static_cast<const char*>(tensor.start) + elements * size_of(tensor.type);
}

// The most images whose elements the kernels' 31 bits can reach.
int64_t images_at_once(const Convolution& c) {
  int64_t most = c.x.sizes[0];
  const auto limit = [&](Tensor tensor) {
    if (std::max(tensor.span(), tensor.count()) <= INT32_MAX) return;
    tensor.sizes[0] = 1;
    most = std::min(most, INT32_MAX / std::max({tensor.strides[0], tensor.span(), tensor.count()}));
  };
  limit(c.x);
  limit(c.y);
  for (const Term& addend : c.addends) limit(addend.tensor);
  return most;
}

// The images from `first`. Their sums for a filter's gradient are added to the earlier ones'.
Convolution part_of_batch(Convolution c, int64_t first, int64_t count) {
  const auto narrow = [&](Tensor& tensor) {
    if (tensor.sizes[0] == 1) return;
    tensor.start = advanced(tensor, first * tensor.strides[0]);
    tensor.sizes[0] = count;
  };
  narrow(c.x);
  narrow(c.y);
  if (c.result == Result::kW && first != 0) c.addends = {{c.w}};
  for (Term& addend : c.addends) {
    if (c.result != Result::kW) narrow(addend.tensor);
  }
  return c;
}

// A flipped filter starts at its last tap, with negative strides.
void flip(const Convolution& c, Problem& p) {
  for (size_t axis = 2; axis < c.w.rank(); ++axis) {
    Move& taps = (c.result == Result::kW ? p.lines : p.depth)[axis - 1];
    if (c.result == Result::kW) {
      for (int operand = kResult; operand < kCoordinates; ++operand) {
        p.origin[operand] += (taps.count - 1) * taps.strides[operand];
        taps.strides[operand] *= -1;
      }
    } else {
      taps.strides[kFilter] *= -1;
    }
  }
  if (c.result == Result::kW) return;
  Tensor taps = c.w;
  taps.sizes[0] = taps.sizes[1] = 1;
  p.origin[kFilter] = taps.span() - 1 - p.origin[kFilter];
}

// MIOpen has no addends in most of its kernels, so they follow.
bool convolve_in_rocm(CUstream stream, const Convolution& c) {
  const Tensor& result = c.output();
  const auto is_result = [&](const Term& addend) { return addend.tensor.start == result.start; };
  if (c.window.is_flipped || c.window.before != c.window.after || c.alpha != 1 ||
      std::ranges::any_of(c.addends, is_result))
    return false;
  const auto described = [](const Tensor& tensor) {
    return rocm::Convolution::Tensor{tensor.type, tensor.sizes, tensor.strides};
  };
  const rocm::Convolution problem{static_cast<rocm::Convolution::Result>(c.result),
                                  described(c.x),
                                  described(c.w),
                                  described(c.y),
                                  c.window.before,
                                  c.window.steps,
                                  c.window.dilations,
                                  c.groups()};
  if (!rocm::run_convolution(stream, problem, c.x.start, c.w.start, c.y.start)) return false;
  for (const Term& addend : c.addends) pointwise(stream, {Operator::kAdd}, {Term{result}, addend}, {result});
  if (c.has_relu) pointwise(stream, {Operator::kRelu}, {Term{result}}, {result});
  return true;
}

}  // namespace

Sizes Window::output_sizes(const Tensor& x, const Tensor& w) const {
  require(x.rank() > 2 && w.rank() == x.rank(), "the image's and the filter's ranks differ, or are below 3");
  require_supported(x.rank() <= 5, "a convolution has at most 3 dimensions");
  for (const Sizes* list : {&before, &after, &steps, &dilations})
    require(list->size() == x.rank() - 2, "the convolution's rank is not that of the tensors");
  Sizes sizes{x.sizes[0], w.sizes[0]};
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    require(steps[axis] > 0 && dilations[axis] > 0, "a stride or a dilation is not positive");
    for (const int64_t size : {x.sizes[2 + axis], w.sizes[2 + axis], std::abs(before[axis]),
                               std::abs(after[axis]), steps[axis], dilations[axis]})
      require_supported(size < kMaxCoordinate / 4, "an axis is too long");
    const int64_t room =
        x.sizes[2 + axis] + before[axis] + after[axis] - (w.sizes[2 + axis] - 1) * dilations[axis] - 1;
    require(room >= 0, "the filter is larger than the padded image");
    sizes.push_back(room / steps[axis] + 1);
  }
  return sizes;
}

void Convolution::check() const {
  require(y.sizes == window.output_sizes(x, w), "y does not have the sizes that the convolution gives");
  require(x.sizes[1] % w.sizes[1] == 0 && w.sizes[0] % groups() == 0,
          "the channels do not divide into groups");
  require((x.type == Element::kF64) == (w.type == Element::kF64) &&
              (x.type == Element::kF64) == (y.type == Element::kF64),
          "the tensors' types do not go together");
  for (const Term& addend : addends) {
    require(addend.tensor.rank() == x.rank(), "the bias's rank is not the result's");
    axes_of<2>({output(), addend.tensor});
  }
  const int64_t at_once = images_at_once(*this);
  require_supported(
      at_once > 0 && w.span() <= INT32_MAX && (at_once == x.sizes[0] || result != Result::kW || !has_relu),
      "an image or a filter has 2^31 elements or more");
}

void Convolution::run(CUstream stream) const {
  check();
  if (convolve_in_rocm(stream, *this)) return;
  const int64_t at_once = images_at_once(*this);
  for (int64_t first = 0; first < x.sizes[0]; first += at_once) {
    const Convolution c = part_of_batch(*this, first, std::min(at_once, x.sizes[0] - first));
    for (Problem& p : result == Result::kX
                          ? input_problems(c)
                          : std::vector{result == Result::kY ? forward_problem(c) : weights_problem(c)}) {
      if (window.is_flipped) flip(c, p);
      correlate(stream, c, std::move(p));
    }
  }
}

}  // namespace transom::cudnn
