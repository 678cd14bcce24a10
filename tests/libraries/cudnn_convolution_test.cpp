// Values are small integers, so host arithmetic gives the exact answer in any order.
#include "cudnn_fixtures.h"

namespace {

struct Problem {
  Problem(WithCudnn& test, int rank)
      : groups(1 + test.pick(2) * test.pick(4)),
        is_channels_last(test.pick(2) == 0),
        flips(test.pick(4) == 0) {
    const int inputs = 1 + test.pick(rank == 3 ? 4 : 20), outputs = 1 + test.pick(rank == 3 ? 4 : 20);
    x = {1 + test.pick(3), groups * inputs}, w = {groups * outputs, inputs}, y = {x[0], w[0]};
    for (int axis = 0; axis < rank; ++axis) {
      pads.push_back(test.pick(3)), strides.push_back(1 + test.pick(2)),
          dilations.push_back(1 + test.pick(2));
      w.push_back(1 + test.pick(3));
      const int reach = (w.back() - 1) * dilations.back() + 1;
      x.push_back(reach + test.pick(6));
      y.push_back((x.back() + 2 * pads.back() - reach) / strides.back() + 1);
    }
  }

  std::vector<int64_t> strides_of(const Sizes& sizes) const {
    std::vector<int64_t> result(sizes.size(), 1);
    int64_t next = is_channels_last ? sizes[1] : 1;
    for (size_t axis = sizes.size(); axis-- > 0;) {
      if (axis != 1 || !is_channels_last) result[axis] = std::exchange(next, next * sizes[axis]);
    }
    return result;
  }

  // Calls `visit` with the places in x, w and y of each product.
  void for_each_product(auto visit) const {
    const auto x_strides = strides_of(x), w_strides = strides_of(w), y_strides = strides_of(y);
    for (int output = 0; output < count_of(y); ++output) {
      for (int tap = 0; tap < count_of(w) / w[0]; ++tap) {
        int64_t in_x = 0, in_w = 0, in_y = 0;
        int outer = output, inner = tap;
        bool is_inside = true;
        for (size_t axis = x.size() - 1; axis >= 2; outer /= y[axis], inner /= w[axis], --axis) {
          const int at = outer % y[axis], step = inner % w[axis];
          const int source = at * strides[axis - 2] + step * dilations[axis - 2] - pads[axis - 2];
          is_inside = is_inside && source >= 0 && source < x[axis];
          in_x += source * x_strides[axis], in_y += at * y_strides[axis];
          in_w += (flips ? w[axis] - 1 - step : step) * w_strides[axis];
        }
        const int image = outer / y[1], filter = outer % y[1],
                  channel = filter / (y[1] / groups) * w[1] + inner;
        if (is_inside)
          visit(in_x + image * x_strides[0] + channel * x_strides[1],
                in_w + filter * w_strides[0] + inner * w_strides[1],
                in_y + image * y_strides[0] + filter * y_strides[1]);
      }
    }
  }

  int groups;
  bool is_channels_last, flips;
  Sizes x, w, y, pads, strides, dilations;
};

template <class T>
std::vector<T> integers(WithCudnn& test, const Sizes& sizes) {
  std::vector<T> values(count_of(sizes));
  for (T& value : values) value = static_cast<T>(test.pick(3) - 1);
  return values;
}

template <class T>
void check_legacy(WithCudnn& test, cudnnDataType_t type, const Problem& p, bool blends = true) {
  const int rank = std::ssize(p.pads);
  CAPTURE(type, p.x, p.w, p.pads, p.strides, p.dilations, p.is_channels_last, p.flips);
  const auto format = p.is_channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  cudnnFilterDescriptor_t filter = nullptr;
  cudnnConvolutionDescriptor_t how = nullptr;
  OK(cudnnCreateFilterDescriptor(&filter));
  OK(cudnnSetFilterNdDescriptor(filter, type, format, rank + 2, p.w.data()));
  OK(cudnnCreateConvolutionDescriptor(&how));
  OK(cudnnSetConvolutionNdDescriptor(how, rank, p.pads.data(), p.strides.data(), p.dilations.data(),
                                     p.flips ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION,
                                     type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT));
  OK(cudnnSetConvolutionGroupCount(how, p.groups));
  const auto x_shape = tensor(p.x, type, format), y_shape = tensor(p.y, type, format);
  Sizes output(rank + 2);
  OK(cudnnGetConvolutionNdForwardOutputDim(how, x_shape, filter, rank + 2, output.data()));
  CHECK(output == p.y);

  const auto x = integers<T>(test, p.x), w = integers<T>(test, p.w), y = integers<T>(test, p.y);
  const DeviceArray in_x(x), in_w(w), in_y(y), out_x(x), out_w(w), out_y(y);
  const std::conditional_t<sizeof(T) == 8, double, float> alpha = blends ? 2 : 1, beta = blends ? 1 : 0;
  OK(cudnnConvolutionForward(test.handle, &alpha, x_shape, in_x.get(), filter, in_w.get(), how, {}, nullptr,
                             0, &beta, y_shape, out_y.get()));
  OK(cudnnConvolutionBackwardData(test.handle, &alpha, filter, in_w.get(), y_shape, in_y.get(), how, {},
                                  nullptr, 0, &beta, x_shape, out_x.get()));
  OK(cudnnConvolutionBackwardFilter(test.handle, &alpha, x_shape, in_x.get(), y_shape, in_y.get(), how, {},
                                    nullptr, 0, &beta, filter, out_w.get()));
  const auto initial = [&](const std::vector<T>& values) {
    return blends ? values : std::vector<T>(values.size());
  };
  auto expected_x = initial(x), expected_w = initial(w), expected_y = initial(y);
  p.for_each_product([&](int64_t at_x, int64_t at_w, int64_t at_y) {
    expected_y[at_y] += static_cast<T>(alpha) * x[at_x] * w[at_w];
    expected_x[at_x] += static_cast<T>(alpha) * y[at_y] * w[at_w];
    expected_w[at_w] += static_cast<T>(alpha) * x[at_x] * y[at_y];
  });
  CHECK((out_y.read() == expected_y));
  CHECK((out_x.read() == expected_x));
  CHECK((out_w.read() == expected_w));
}

TEST_CASE_METHOD(WithCudnn, "Convolutions and both gradients, through the legacy interface") {
  for (int round = 0; round < 6; ++round) {
    check_legacy<float>(*this, CUDNN_DATA_FLOAT, {*this, 2 + round % 2});
    check_legacy<_Float16>(*this, CUDNN_DATA_HALF, {*this, 2 + round % 2});
  }
  check_legacy<double>(*this, CUDNN_DATA_DOUBLE, {*this, 2});
}

TEST_CASE_METHOD(WithCudnn, "A layer as networks have them", "[usual]") {
  Problem p(*this, 2);
  p.groups = 1, p.flips = false, p.pads = p.strides = p.dilations = {1, 1};
  p.x = {2, 32, 8, 8}, p.w = {64, 32, 3, 3}, p.y = {2, 64, 8, 8};
  for (const bool is_channels_last : {false, true}) {
    p.is_channels_last = is_channels_last;
    check_legacy<float>(*this, CUDNN_DATA_FLOAT, p, false);
    check_legacy<_Float16>(*this, CUDNN_DATA_HALF, p, false);
  }
}

struct Descriptor {
  explicit Descriptor(cudnnBackendDescriptorType_t kind) { OK(cudnnBackendCreateDescriptor(kind, &own)); }

  template <class T>
  Descriptor& list(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                   const std::vector<T>& values) {
    OK(cudnnBackendSetAttribute(own, name, type, values.size(), values.data()));
    return *this;
  }
  Descriptor& sizes(cudnnBackendAttributeName_t name, const Sizes& values) {
    return list(name, CUDNN_TYPE_INT64, std::vector<int64_t>(values.begin(), values.end()));
  }
  Descriptor& one(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, auto value) {
    return list(name, type, std::vector{value});
  }
  Descriptor& child(cudnnBackendAttributeName_t name, cudnnBackendDescriptor_t value) {
    return one(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, value);
  }
  cudnnBackendDescriptor_t done() const {
    OK(cudnnBackendFinalize(own));
    return own;
  }

  cudnnBackendDescriptor_t own = nullptr;
};

struct WithGraph : WithCudnn {
  // A number in capitals is virtual.
  static cudnnBackendDescriptor_t operand(const Problem& p, char number, const Sizes& sizes) {
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .one(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
        .sizes(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
        .list(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, p.strides_of(sizes))
        .sizes(CUDNN_ATTR_TENSOR_UNIQUE_ID, {number})
        .sizes(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {4})
        .one(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, static_cast<char>(number < 'a'))
        .done();
  }

  static Descriptor pointwise(cudnnPointwiseMode_t mode, cudnnBackendDescriptor_t x,
                              cudnnBackendDescriptor_t y) {
    return Descriptor(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
        .child(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR,
               Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                   .one(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
                   .one(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                   .done())
        .child(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, x)
        .child(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, y);
  }

  // Null if the graph is refused.
  cudnnBackendDescriptor_t plan(const std::vector<cudnnBackendDescriptor_t>& operations) {
    Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR),
        heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR), configuration(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    graph.one(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
        .list(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations);
    heuristics.child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph.done())
        .one(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, CUDNN_HEUR_MODE_A);
    if (cudnnBackendFinalize(heuristics.own) == CUDNN_STATUS_NOT_SUPPORTED) return nullptr;
    int64_t count = 0;
    OK(cudnnBackendGetAttribute(heuristics.own, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                1, &count, static_cast<void*>(&configuration.own)));
    return Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
        .one(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
        .child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration.own)
        .done();
  }
};

TEST_CASE_METHOD(WithGraph, "A convolution with a bias and an activation, as a graph in any order") {
  for (int round = 0; round < 6; ++round) {
    const Problem p(*this, 1 + round % 3);
    CAPTURE(p.x, p.w, p.pads, p.strides, p.dilations, p.is_channels_last, p.flips);
    // The first becomes a part of the convolution's kernel.
    const auto activation = round < 3 ? CUDNN_POINTWISE_RELU_FWD : CUDNN_POINTWISE_ABS;
    Sizes per_channel(p.y.size(), 1);
    per_channel[1] = p.y[1];
    const auto window = Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
                            .one(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                            .one(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                                 p.flips ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION)
                            .sizes(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {1 + round % 3})
                            .sizes(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, p.pads)
                            .sizes(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, p.pads)
                            .sizes(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, p.strides)
                            .sizes(CUDNN_ATTR_CONVOLUTION_DILATIONS, p.dilations)
                            .done();
    std::vector operations{Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
                               .child(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, window)
                               .child(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, operand(p, 'x', p.x))
                               .child(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, operand(p, 'w', p.w))
                               .child(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, operand(p, 'C', p.y))
                               .done(),
                           pointwise(CUDNN_POINTWISE_ADD, operand(p, 'C', p.y), operand(p, 'S', p.y))
                               .child(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, operand(p, 'b', per_channel))
                               .done(),
                           pointwise(activation, operand(p, 'S', p.y), operand(p, 'y', p.y)).done()};
    std::ranges::shuffle(operations, random);
    const auto x = integers<float>(*this, p.x), w = integers<float>(*this, p.w),
               bias = integers<float>(*this, per_channel);
    std::vector<float> expected(count_of(p.y));
    const DeviceArray in_x(x), in_w(w), in_bias(bias), out(expected);
    OK(cudnnBackendExecute(handle, plan(operations),
                           Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                               .sizes(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {'x', 'w', 'b', 'y'})
                               .list(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
                                     std::vector{in_x.get(), in_w.get(), in_bias.get(), out.get()})
                               .done()));
    p.for_each_product(
        [&](int64_t at_x, int64_t at_w, int64_t at_y) { expected[at_y] += x[at_x] * w[at_w]; });
    for (size_t index = 0; index < expected.size(); ++index) {
      const float sum = expected[index] + bias[index / p.strides_of(p.y)[1] % p.y[1]];
      expected[index] = round < 3 ? std::max(sum, 0.0F) : std::abs(sum);
    }
    CHECK(out.read() == expected);
  }
}

TEST_CASE_METHOD(WithGraph, "A graph that we lack has no plan") {
  const Problem p(*this, 2);
  CHECK(plan({pointwise(CUDNN_POINTWISE_GEN_INDEX, operand(p, 'x', p.x), operand(p, 'y', p.x)).done()}) ==
        nullptr);
}

}  // namespace
