// The spatial transformer: affine grids, and sampling at a grid's points.
#include "libraries/cudnn/operations.h"

namespace transom::cudnn {
namespace {

struct TransformerDescriptor : Object {
  Tensor output;
};

void set_transformer(TransformerDescriptor& made, cudnnSamplerType_t sampler, cudnnDataType_t type, int rank,
                     const int* sizes) {
  require(sampler == CUDNN_SAMPLER_BILINEAR && sizes != nullptr,
          "the sampler is unknown, or the sizes are null");
  require_supported(rank == 4, "as in cuDNN, images have 2 dimensions");
  const Tensor output = Tensor::packed(element_of(type), {sizes, sizes + rank});
  require(std::ranges::min(output.sizes) > 0 && output.count() / sizes[1] <= INT32_MAX / 2,
          "a size is not positive, or the grid is too large");
  made.output = output;
}

void run_affine_grid(CUstream stream, const Tensor& output, const void* matrices, const void* grid,
                     bool is_gradient) {
  require(output.rank() == 4 && matrices != nullptr && grid != nullptr,
          "the descriptor has not been set, or an array is null");
  const int images = output.sizes[0], height = output.sizes[2], width = output.sizes[3];
  with_arithmetic(output.type, [&]<class S>(S) {
    launch(stream,
           is_gradient ? Shape{{static_cast<unsigned>(images)}} : cover(int64_t{2} * images * height * width),
           AffineGrid<S>{{matrices, output.type}, {grid, output.type}, images, height, width, is_gradient});
  });
}

void make_grid(Handle& handle, const TransformerDescriptor& transformer, const void* matrices, void* grid) {
  run_affine_grid(handle.stream, transformer.output, matrices, grid, false);
}

void make_grid_backward(Handle& handle, const TransformerDescriptor& transformer, const void* grid,
                        void* matrices) {
  run_affine_grid(handle.stream, transformer.output, matrices, grid, true);
}

template <class S>
Sampling<S> sampling_of(const Tensor& x, const void* grid, const Output& output) {
  const Tensor& y = output.tensor;
  require(x.rank() == 4 && y.rank() == 4 && x.sizes[0] == y.sizes[0] && x.sizes[1] == y.sizes[1] &&
              grid != nullptr,
          "the tensors' batches or channels differ, or the grid is null");
  require_supported(std::max({x.span(), x.count(), y.span()}) <= INT32_MAX,
                    "a tensor has 2^31 elements or more");
  const int64_t height = y.sizes[2], width = y.sizes[3];
  const Axes<4> axes{{y.sizes[0], {y.strides[0], x.strides[0], 2 * height * width, x.count() / x.sizes[0]}},
                     {height, {y.strides[2], 0, 2 * width}},
                     {width, {y.strides[3], 0, 2}}};
  return {make_walk(axes),
          x,
          {grid, x.type},
          y,
          int(x.sizes[1]),
          int(x.sizes[2]),
          int(x.sizes[3]),
          int(y.strides[1]),
          {int(x.strides[1]), int(x.strides[2]), int(x.strides[3])},
          S(output.alpha),
          S(output.beta)};
}

void sample(Handle& handle, const TransformerDescriptor& /*transformer*/, const void* alpha,
            const TensorDescriptor& of_x, const void* x, const void* grid, const void* beta,
            const TensorDescriptor& of_y, void* y) {
  with_arithmetic(of_x.shape().type, [&]<class S>(S) {
    const auto kernel = sampling_of<S>(of_x.at(x), grid, blended(alpha, beta, of_y.at(y)));
    launch(handle.stream, cover(kernel.walk.size), kernel);
  });
}

void sample_backward(Handle& handle, const TransformerDescriptor& /*transformer*/, const void* alpha,
                     const TensorDescriptor& of_x, const void* x, const void* beta,
                     const TensorDescriptor& of_dx, void* dx, const void* grid_alpha,
                     const TensorDescriptor& of_dy, const void* dy, const void* grid, const void* grid_beta,
                     void* grid_gradient) {
  require_same_sizes({of_x.shape(), of_dx.shape()});
  require(grid_gradient != nullptr, "the grid's gradient is null");
  const Output result = blended(alpha, beta, of_dx.at(dx));
  with_arithmetic(of_x.shape().type, [&]<class S>(S) {
    auto kernel = sampling_of<S>(of_x.at(x), grid, blended(grid_alpha, grid_beta, of_dy.at(dy)));
    const Scratch room(handle.stream, result.tensor.count() * sizeof(S));
    const Tensor sums = Tensor::packed(maths::element_of<S>(), result.tensor.sizes, room.as<S>());
    kernel.sums = room.as<S>();
    kernel.grid_gradient = {grid_gradient, kernel.grid.type};
    assign(handle.stream, {sums}, {{}, 0});
    launch(handle.stream, cover(kernel.walk.size), kernel);
    assign(handle.stream, result, {sums});
  });
}

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnCreateSpatialTransformerDescriptor,
                     create<TransformerDescriptor, cudnnSpatialTransformerDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroySpatialTransformerDescriptor,
                     destroy_if_any<TransformerDescriptor, cudnnSpatialTransformerDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetSpatialTransformerNdDescriptor, set_transformer);
TRANSOM_MATHS_EXPORT(cudnnSpatialTfGridGeneratorForward, make_grid);
TRANSOM_MATHS_EXPORT(cudnnSpatialTfGridGeneratorBackward, make_grid_backward);
TRANSOM_MATHS_EXPORT(cudnnSpatialTfSamplerForward, sample);
TRANSOM_MATHS_EXPORT(cudnnSpatialTfSamplerBackward, sample_backward);

}  // namespace transom::cudnn
