// cuDNN's handle, and its tensors as the host sees them.
#pragma once
#include <cudnn.h>

#include <array>
#include <tuple>
#include <vector>

#include "libraries/common/entry.h"
#include "libraries/common/launch.h"
#include "libraries/cudnn/walk.h"

namespace transom::cudnn {

struct Handle : Object {
  Handle() { stubs::require_context(); }
  cudaStream_t stream = nullptr;
};

using Sizes = std::vector<int64_t>;

// Fails for a type that the kernels lack.
Element element_of(cudnnDataType_t type);

struct Tensor {
  Element type{};
  Sizes sizes, strides;
  const void* start = nullptr;

  // In row-major order, or with the second axis innermost.
  static Tensor packed(Element type, Sizes sizes, const void* start = nullptr,
                       bool has_channels_last = false);

  size_t rank() const { return sizes.size(); }
  int64_t count() const;
  int64_t span() const;                  // From the first element to the end of the last.
  Tensor at(const void* address) const;  // Fails if that is null.
  operator Data() const { return {start, type}; }
};

// Tensors and filters alike.
struct TensorDescriptor : Object {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  Tensor layout;

  // These fail unless it has been set.
  const Tensor& shape() const;
  Tensor at(const void* address) const { return shape().at(address); }
  void set(cudnnDataType_t element, Tensor tensor);
};

// Without data, the descriptor may be null too.
Tensor optional_tensor(cudnnTensorDescriptor_t descriptor, const void* address);

void require_same_sizes(std::initializer_list<Tensor> tensors);

// For the functions that tell the sizes of an output.
void give_sizes(const Sizes& sizes, int rank, int* to);
void give_four_sizes(const Sizes& sizes, int* n, int* c, int* h, int* w);

// Alpha and beta are doubles for tensors of doubles, and otherwise floats.
double factor_for(const Tensor& tensor, const void* factor);

// Calls `body(S{})` with the type of the arithmetic.
template <class Body>
void with_arithmetic(Element type, Body body) {
  type == Element::kF64 ? body(double{}) : body(float{});
}

// cuDNN accepts a null descriptor here.
template <class T, class Pointer>
void destroy_if_any(Pointer descriptor) {
  if (descriptor != nullptr) destroy(find<T>(descriptor));
}

// Temporaries come from the stream's memory pool, so these ask for no workspace.
template <class Declared>
struct NoWorkspace;

template <class... Arguments>
struct NoWorkspace<cudnnStatus_t(cudnnHandle_t, Arguments...)> {
  static void call(Handle& /*handle*/, Arguments... arguments) {
    out(std::get<size_t*>(std::tuple(arguments...))).set(0);
  }
};

}  // namespace transom::cudnn

// Exports cudnnCreateKindDescriptor and cudnnDestroyKindDescriptor.
#define TRANSOM_CUDNN_NO_WORKSPACE(name) TRANSOM_MATHS_EXPORT(name, NoWorkspace<decltype(::name)>::call)
