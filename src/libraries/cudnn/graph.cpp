#include "libraries/cudnn/graph.h"

#include <list>

namespace transom::cudnn {
namespace {

using Operand = Graph::Operand;
using Operation = Graph::Operation;

Operand operand_of(const Attributes& a, double factor = 1) {
  require_supported(a.one<int64_t>(CUDNN_ATTR_TENSOR_VECTOR_COUNT, 1) <= 1 &&
                        !a.has(CUDNN_ATTR_TENSOR_RAGGED_OFFSET_DESC) &&
                        a.one<int>(CUDNN_ATTR_TENSOR_REORDERING_MODE, 0) == CUDNN_TENSOR_REORDERING_NONE,
                    "a tensor is vectorised, ragged or reordered");
  Operand made{a.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID),
               {element_of(a.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE)),
                a.list<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS), a.list<int64_t>(CUDNN_ATTR_TENSOR_STRIDES)},
               a.one<char>(CUDNN_ATTR_TENSOR_IS_VIRTUAL, 0) != 0,
               a.one<char>(CUDNN_ATTR_TENSOR_IS_BY_VALUE, 0) != 0,
               factor};
  Tensor& tensor = made.tensor;
  require(tensor.rank() > 0 && std::ranges::min(tensor.sizes) > 0,
          "a tensor has no axes, or a size is not positive");
  require_supported(tensor.rank() <= kMaxRank && (made.is_virtual || std::ranges::min(tensor.strides) >= 0),
                    "a tensor has too many axes, or a negative stride");
  require_supported(
      !made.is_on_host || (tensor.count() == 1 && size_of(tensor.type) >= 4 && tensor.type != Element::kI32),
      "a tensor that is passed by value is not one float or double");
  // Nobody sees a virtual tensor, so it need not be rounded.
  if (made.is_virtual)
    tensor = Tensor::packed(tensor.type == Element::kF64 ? tensor.type : Element::kF32, tensor.sizes, nullptr,
                            tensor.rank() > 1 && tensor.strides[1] == 1);
  return made;
}

struct ConvolutionNames {
  Convolution::Result result;
  Attributes::Name window, alpha, beta, x, w, y;
};

Operation convolution_of(const Attributes& a, const ConvolutionNames& names) {
  const Attributes& how = a.child(names.window);
  const Window window{
      how.list<int64_t>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS),
      how.list<int64_t>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS),
      how.list<int64_t>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES),
      how.list<int64_t>(CUDNN_ATTR_CONVOLUTION_DILATIONS),
      how.one(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION) == CUDNN_CONVOLUTION};
  std::vector operands{operand_of(a.child(names.y)), operand_of(a.child(names.x)),
                       operand_of(a.child(names.w))};
  const Convolution convolution{names.result,       window,
                                operands[1].tensor, operands[2].tensor,
                                operands[0].tensor, a.number(names.alpha, 1)};
  convolution.check();
  require_supported(std::ranges::none_of(operands, &Operand::is_on_host),
                    "a convolution's tensor is passed by value");
  const auto result = operands.begin() + static_cast<int>(names.result);
  Operand output = *result;
  operands.erase(result);
  if (const double beta = a.number(names.beta, 0); beta != 0 && !output.is_virtual)
    operands.emplace_back(output).factor = beta;
  return {convolution, operands, output};
}

Function<double> function_of(const Attributes& a) {
  using enum Operator;
  constexpr std::pair<cudnnPointwiseMode_t, Operator> kOperators[] = {
      {CUDNN_POINTWISE_IDENTITY, kIdentity},
      {CUDNN_POINTWISE_ADD, kAdd},
      {CUDNN_POINTWISE_ADD_SQUARE, kAddSquare},
      {CUDNN_POINTWISE_SUB, kSubtract},
      {CUDNN_POINTWISE_MUL, kMultiply},
      {CUDNN_POINTWISE_DIV, kDivide},
      {CUDNN_POINTWISE_MIN, kMinimum},
      {CUDNN_POINTWISE_MAX, kMaximum},
      {CUDNN_POINTWISE_ABS, kMagnitude},
      {CUDNN_POINTWISE_NEG, kNegate},
      {CUDNN_POINTWISE_RECIPROCAL, kReciprocal},
      {CUDNN_POINTWISE_SQRT, kRoot},
      {CUDNN_POINTWISE_RSQRT, kInverseRoot},
      {CUDNN_POINTWISE_EXP, kExp},
      {CUDNN_POINTWISE_LOG, kLog},
      {CUDNN_POINTWISE_CEIL, kCeiling},
      {CUDNN_POINTWISE_FLOOR, kFloor},
      {CUDNN_POINTWISE_RELU_FWD, kRelu},
      {CUDNN_POINTWISE_TANH_FWD, kTanh},
      {CUDNN_POINTWISE_SIGMOID_FWD, kSigmoid},
      {CUDNN_POINTWISE_ELU_FWD, kElu},
      {CUDNN_POINTWISE_SWISH_FWD, kSwish},
      {CUDNN_POINTWISE_SOFTPLUS_FWD, kSoftplus},
      {CUDNN_POINTWISE_GELU_FWD, kGelu},
      {CUDNN_POINTWISE_GELU_APPROX_TANH_FWD, kGeluByTanh}};
  const auto* found = std::ranges::find(kOperators, a.one<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE),
                                        [](auto row) { return row.first; });
  require_supported(found != std::end(kOperators), "a pointwise operation is not supported");
  Function<double> made{found->second};
  if (made.name == kElu) made.shape = a.number(CUDNN_ATTR_POINTWISE_ELU_ALPHA, 1);
  if (made.name == kSwish) made.shape = a.number(CUDNN_ATTR_POINTWISE_SWISH_BETA, 1);
  if (made.name == kSoftplus) made.shape = a.number(CUDNN_ATTR_POINTWISE_SOFTPLUS_BETA, 1);
  if (made.name != kRelu) return made;
  made.shape = a.number(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP_SLOPE, 0);
  made.lower = a.number(CUDNN_ATTR_POINTWISE_RELU_LOWER_CLIP, 0);
  // The greatest float stands for no bound.
  if (const double upper = a.number(CUDNN_ATTR_POINTWISE_RELU_UPPER_CLIP, made.upper);
      upper < std::numeric_limits<float>::max())
    made.upper = upper;
  return made;
}

Operation pointwise_of(const Attributes& a) {
  const Function<double> function = function_of(a.child(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR));
  Operation made{function,
                 {operand_of(a.child(CUDNN_ATTR_OPERATION_POINTWISE_XDESC),
                             a.number(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, 1))},
                 operand_of(a.child(CUDNN_ATTR_OPERATION_POINTWISE_YDESC))};
  if (function.name >= Operator::kAdd && function.name <= Operator::kMaximum)
    made.inputs.push_back(operand_of(a.child(CUDNN_ATTR_OPERATION_POINTWISE_BDESC),
                                     a.number(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, 1)));
  require_supported(function.name < Operator::kGelu || made.output.tensor.type != Element::kF64,
                    "GELU cannot be in double precision");
  axes_of<3>({made.output.tensor, made.inputs.front().tensor, made.inputs.back().tensor});
  return made;
}

Operation reduction_of(const Attributes& a) {
  const auto name = a.child(CUDNN_ATTR_OPERATION_REDUCTION_DESC).one<unsigned>(CUDNN_ATTR_REDUCTION_OPERATOR);
  require(name <= CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS, "the reduction is unknown");
  Operation made{static_cast<Reduction>(name),
                 {operand_of(a.child(CUDNN_ATTR_OPERATION_REDUCTION_XDESC))},
                 operand_of(a.child(CUDNN_ATTR_OPERATION_REDUCTION_YDESC))};
  axes_of<2>({made.inputs[0].tensor, made.output.tensor});
  return made;
}

Operation operation_of(const Attributes& a) {
#define NAMES(result, KIND, X, W, Y)                                                                     \
  {                                                                                                      \
    Convolution::Result::result, CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_CONV_DESC,                    \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_BETA, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##X, CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##W,    \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##KIND##_##Y                                                    \
  }
  switch (a.kind) {
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      return convolution_of(a, NAMES(kY, FORWARD, X, W, Y));
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return convolution_of(a, NAMES(kX, BWD_DATA, DX, W, DY));
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      return convolution_of(a, NAMES(kW, BWD_FILTER, X, DW, DY));
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR: return pointwise_of(a);
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR: return reduction_of(a);
    default:
      fail_with(CUDNN_STATUS_NOT_SUPPORTED,
                "an operation is not a convolution, a pointwise one or a reduction");
  }
#undef NAMES
}

size_t uses_of(const Operand& operand, const Operation& user) {
  return std::ranges::count(user.inputs, operand.number, &Operand::number);
}

}  // namespace

Graph::Graph(const Attributes& operations) {
  for (const auto& each : operations.value(CUDNN_ATTR_OPERATIONGRAPH_OPS).descriptors)
    operations_.push_back(operation_of(*each));
  require(!operations_.empty(), "the graph has no operations");
  sort();
  for (size_t index = 0; index < operations_.size();) index += fuse_after(index) ? 0 : 1;
  for (const Operation& operation : operations_) {
    require_supported(operation.what.index() == 0 || std::max(operation.output.tensor.span(),
                                                              operation.inputs[0].tensor.span()) <= INT32_MAX,
                      "a tensor has 2^31 elements or more");
  }
}

void Graph::sort() {
  for (auto next = operations_.begin(); next != operations_.end(); ++next) {
    const auto ready = std::find_if(next, operations_.end(), [&](const Operation& user) {
      return std::none_of(next, operations_.end(), [&](const Operation& maker) {
        return &maker != &user && uses_of(maker.output, user) != 0;
      });
    });
    require(ready != operations_.end(), "the graph has a cycle");
    std::rotate(next, ready, ready + 1);
  }
}

// Returns whether the operation that follows a convolution has become a part of it.
bool Graph::fuse_after(size_t index) {
  if (index + 1 == operations_.size()) return false;
  Operation& first = operations_[index];
  const Operation& second = operations_[index + 1];
  auto* convolution = std::get_if<Convolution>(&first.what);
  const auto* function = std::get_if<Function<double>>(&second.what);
  size_t uses = 0;
  for (const Operation& user : operations_) uses += uses_of(first.output, user);
  if (convolution == nullptr || convolution->has_relu || function == nullptr || !first.output.is_virtual ||
      uses != 1 || uses_of(first.output, second) != 1 ||
      second.output.tensor.sizes != first.output.tensor.sizes ||
      (second.output.tensor.type == Element::kF64) != (first.output.tensor.type == Element::kF64))
    return false;
  const bool is_second = second.inputs[0].number != first.output.number;
  const Operand& other = second.inputs[second.inputs.size() == 2 && !is_second];
  const bool adds = function->name == Operator::kAdd && !other.is_on_host &&
                    other.tensor.rank() == first.output.tensor.rank() &&
                    first.inputs.size() < 2 + Convolution::kMaxAddends;
  const bool rectifies = function->name == Operator::kRelu && function->shape == 0 && function->lower == 0 &&
                         function->upper == Function<double>().upper;
  if (!adds && !rectifies && function->name != Operator::kIdentity) return false;

  const double factor = second.inputs[is_second].factor;
  convolution->alpha *= factor;
  for (size_t addend = 2; addend < first.inputs.size(); ++addend) first.inputs[addend].factor *= factor;
  if (adds && other.factor != 0) first.inputs.push_back(other);
  convolution->has_relu = rectifies;
  first.output = second.output;
  operations_.erase(operations_.begin() + static_cast<int64_t>(index) + 1);
  return true;
}

void Graph::run(CUstream stream, Addresses addresses) const {
  std::list<Scratch> virtual_tensors;
  const auto bound = [&](const Operand& operand) -> Term {
    const Tensor tensor = operand.tensor.at(addresses[operand.number]);
    if (operand.is_on_host) return {{}, operand.factor * factor_for(tensor, tensor.start)};
    return {tensor, operand.factor};
  };
  for (const auto& [what, inputs, output] : operations_) {
    if (output.is_virtual)
      addresses[output.number] =
          virtual_tensors.emplace_back(stream, output.tensor.span() * size_of(output.tensor.type)).as<void>();
    const Tensor result = bound(output).tensor;
    if (const auto* function = std::get_if<Function<double>>(&what)) {
      pointwise(stream, *function, {bound(inputs[0]), inputs.size() == 2 ? bound(inputs[1]) : Term{}},
                {result});
    } else if (const auto* reduction = std::get_if<Reduction>(&what)) {
      reduce(stream, *reduction, bound(inputs[0]).tensor, {result});
    } else {
      Convolution convolution = std::get<Convolution>(what);
      auto input = inputs.begin();
      for (Tensor* tensor : {&convolution.y, &convolution.x, &convolution.w})
        *tensor = tensor == &convolution.output() ? result : bound(*input++).tensor;
      std::transform(input, inputs.end(), std::back_inserter(convolution.addends), bound);
      convolution.run(stream);
    }
  }
}

}  // namespace transom::cudnn
