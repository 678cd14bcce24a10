#include "libraries/cudnn/tensor.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace transom::cudnn {

Element element_of(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_FLOAT: return Element::kF32;
    case CUDNN_DATA_DOUBLE: return Element::kF64;
    case CUDNN_DATA_HALF: return Element::kF16;
    case CUDNN_DATA_BFLOAT16: return Element::kBf16;
    case CUDNN_DATA_INT8: return Element::kI8;
    case CUDNN_DATA_UINT8: return Element::kU8;
    case CUDNN_DATA_INT32: return Element::kI32;
    case CUDNN_DATA_FP8_E4M3: return Element::kE4m3;
    case CUDNN_DATA_FP8_E5M2: return Element::kE5m2;
    default: fail_with(CUDNN_STATUS_NOT_SUPPORTED, "the data type is not supported");
  }
}

Tensor Tensor::packed(Element type, Sizes sizes, const void* start, bool has_channels_last) {
  Tensor made{type, std::move(sizes), {}, start};
  made.strides.resize(made.rank());
  int64_t stride = 1;
  const auto place = [&](size_t axis) {
    made.strides[axis] = stride;
    stride = std::min<uint64_t>(saturating_product(stride, made.sizes[axis]), INT64_MAX);
  };
  if (has_channels_last && made.rank() > 1) place(1);
  for (size_t axis = made.rank(); axis-- > 0;) {
    if (axis != 1 || !has_channels_last) place(axis);
  }
  return made;
}

int64_t Tensor::count() const {
  uint64_t product = 1;
  for (const int64_t size : sizes) product = saturating_product(product, size);
  return std::min<uint64_t>(product, INT64_MAX);
}

int64_t Tensor::span() const {
  uint64_t sum = 1;
  for (size_t axis = 0; axis < rank(); ++axis)
    sum = saturating_sum(sum, saturating_product(sizes[axis] - 1, strides[axis]));
  return std::min<uint64_t>(sum, INT64_MAX);
}

Tensor Tensor::at(const void* address) const {
  require(address != nullptr, "a tensor's data is null");
  return {type, sizes, strides, address};
}

const Tensor& TensorDescriptor::shape() const {
  require(layout.rank() != 0, "a tensor's descriptor has not been set");
  return layout;
}

void TensorDescriptor::set(cudnnDataType_t element, Tensor tensor) {
  require(std::ranges::min(tensor.sizes) > 0 && std::ranges::min(tensor.strides) >= 0,
          "a size is not positive, or a stride is negative");
  type = element;
  layout = std::move(tensor);
}

Tensor optional_tensor(cudnnTensorDescriptor_t descriptor, const void* address) {
  return address == nullptr ? Tensor{} : find<TensorDescriptor>(descriptor).at(address);
}

void require_same_sizes(std::initializer_list<Tensor> tensors) {
  for (const Tensor& tensor : tensors) {
    require(tensor.rank() == 0 || tensor.sizes == tensors.begin()->sizes, "the tensors' sizes differ");
    require(tensor.rank() == 0 || (tensor.type == Element::kF64) == (tensors.begin()->type == Element::kF64),
            "the tensors' types differ");
  }
}

void give_sizes(const Sizes& sizes, int rank, int* to) {
  require(rank == std::ssize(sizes), "the rank is not that of the input");
  std::ranges::copy(sizes, &deref(to));
}

void give_four_sizes(const Sizes& sizes, int* n, int* c, int* h, int* w) {
  std::array<int, 4> four{};
  give_sizes(sizes, four.size(), four.data());
  std::tie(deref(n), deref(c), deref(h), deref(w)) = std::tuple_cat(four);
}

double factor_for(const Tensor& tensor, const void* factor) {
  require(factor != nullptr, "alpha or beta is null");
  return tensor.type == Element::kF64 ? *static_cast<const double*>(factor)
                                      : *static_cast<const float*>(factor);
}

namespace {

Sizes sizes_from(int rank, const int* values) {
  require(rank > 0 && values != nullptr, "the rank is not positive, or an array is null");
  require_supported(rank <= kMaxRank, "the rank is above 8");
  return {values, values + rank};
}

void set_strided(TensorDescriptor& tensor, cudnnDataType_t type, int rank, const int* sizes,
                 const int* strides) {
  tensor.set(type, {element_of(type), sizes_from(rank, sizes), sizes_from(rank, strides)});
}

void set_in_format(TensorDescriptor& tensor, cudnnTensorFormat_t format, cudnnDataType_t type, int rank,
                   const int* sizes) {
  require_supported(format == CUDNN_TENSOR_NCHW || format == CUDNN_TENSOR_NHWC,
                    "the format is neither NCHW nor NHWC");
  tensor.set(type,
             Tensor::packed(element_of(type), sizes_from(rank, sizes), nullptr, format == CUDNN_TENSOR_NHWC));
  tensor.format = format;
}

void set_4d(TensorDescriptor& tensor, cudnnTensorFormat_t format, cudnnDataType_t type, int n, int c, int h,
            int w) {
  set_in_format(tensor, format, type, 4, std::array{n, c, h, w}.data());
}

void set_4d_strided(TensorDescriptor& tensor, cudnnDataType_t type, int n, int c, int h, int w, int n_stride,
                    int c_stride, int h_stride, int w_stride) {
  set_strided(tensor, type, 4, std::array{n, c, h, w}.data(),
              std::array{n_stride, c_stride, h_stride, w_stride}.data());
}

void set_filter(TensorDescriptor& filter, cudnnDataType_t type, cudnnTensorFormat_t format, int rank,
                const int* sizes) {
  set_in_format(filter, format, type, rank, sizes);
}

void set_filter_4d(TensorDescriptor& filter, cudnnDataType_t type, cudnnTensorFormat_t format, int k, int c,
                   int h, int w) {
  set_4d(filter, format, type, k, c, h, w);
}

void get_tensor(const TensorDescriptor& tensor, int wanted, cudnnDataType_t* type, int* rank, int* sizes,
                int* strides) {
  require(wanted >= 0, "a negative number of dimensions is asked for");
  set_if_wanted(type, tensor.type);
  set_if_wanted(rank, tensor.layout.rank());
  const size_t count = std::min<size_t>(wanted, tensor.layout.rank());
  if (sizes != nullptr) std::copy_n(tensor.layout.sizes.begin(), count, sizes);
  if (strides != nullptr) std::copy_n(tensor.layout.strides.begin(), count, strides);
}

void get_4d(const TensorDescriptor& tensor, cudnnDataType_t* type, int* n, int* c, int* h, int* w,
            int* n_stride, int* c_stride, int* h_stride, int* w_stride) {
  std::array<int, 8> numbers{};
  get_tensor(tensor, 4, type, nullptr, numbers.data(), &numbers[4]);
  const std::array wanted{n, c, h, w, n_stride, c_stride, h_stride, w_stride};
  for (size_t index = 0; index < wanted.size(); ++index) set_if_wanted(wanted[index], numbers[index]);
}

void get_filter(const TensorDescriptor& filter, int wanted, cudnnDataType_t* type,
                cudnnTensorFormat_t* format, int* rank, int* sizes) {
  get_tensor(filter, wanted, type, rank, sizes, nullptr);
  set_if_wanted(format, filter.format);
}

void get_filter_4d(const TensorDescriptor& filter, cudnnDataType_t* type, cudnnTensorFormat_t* format, int* k,
                   int* c, int* h, int* w) {
  get_4d(filter, type, k, c, h, w, nullptr, nullptr, nullptr, nullptr);
  set_if_wanted(format, filter.format);
}

void get_bytes(const TensorDescriptor& tensor, size_t* bytes) {
  out(bytes).set(tensor.shape().span() * size_of(tensor.layout.type));
}

}  // namespace

TRANSOM_MATHS_EXPORT(cudnnCreateTensorDescriptor, create<TensorDescriptor, cudnnTensorDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyTensorDescriptor, destroy_if_any<TensorDescriptor, cudnnTensorDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetTensorNdDescriptor, set_strided);
TRANSOM_MATHS_EXPORT(cudnnSetTensorNdDescriptorEx, set_in_format);
TRANSOM_MATHS_EXPORT(cudnnSetTensor4dDescriptor, set_4d);
TRANSOM_MATHS_EXPORT(cudnnSetTensor4dDescriptorEx, set_4d_strided);
TRANSOM_MATHS_EXPORT(cudnnGetTensorNdDescriptor, get_tensor);
TRANSOM_MATHS_EXPORT(cudnnGetTensor4dDescriptor, get_4d);
TRANSOM_MATHS_EXPORT(cudnnGetTensorSizeInBytes, get_bytes);
TRANSOM_MATHS_EXPORT(cudnnCreateFilterDescriptor, create<TensorDescriptor, cudnnFilterDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnDestroyFilterDescriptor, destroy_if_any<TensorDescriptor, cudnnFilterDescriptor_t>);
TRANSOM_MATHS_EXPORT(cudnnSetFilterNdDescriptor, set_filter);
TRANSOM_MATHS_EXPORT(cudnnSetFilter4dDescriptor, set_filter_4d);
TRANSOM_MATHS_EXPORT(cudnnGetFilterNdDescriptor, get_filter);
TRANSOM_MATHS_EXPORT(cudnnGetFilter4dDescriptor, get_filter_4d);
TRANSOM_MATHS_EXPORT(cudnnGetFilterSizeInBytes, get_bytes);

}  // namespace transom::cudnn
