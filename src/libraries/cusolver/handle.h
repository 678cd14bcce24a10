// cuSOLVER's handle, and what its routines share.
#pragma once
#include <cusolverDn.h>

#include "libraries/cusolver/kernels.h"
#include "libraries/dense/arguments.h"
#include "libraries/rocm/blas.h"

namespace transom::cusolver {

struct Handle : Object {
  Handle() { stubs::require_context(); }

  template <class Function, class... Arguments>
  bool call_rocm(Function function, Arguments... arguments) const {
    return rocm::call_blas(stream, rocm::Scalars::kOnHost, function, arguments...);
  }

  // For routines that cannot fail once their arguments are checked.
  void clear(int* info) const;

  cudaStream_t stream = nullptr;
};

// The options of the 64-bit interface, which only choose among NVIDIA's algorithms.
struct Options : Object {};

// Temporaries come from the stream's memory pool, so every bufferSize answers 1.
template <class Declared>
struct WorkspaceQuery;

template <class... Arguments>
struct WorkspaceQuery<cusolverStatus_t(cusolverDnHandle_t, Arguments...)> {
  static void call(Handle& /*handle*/, Arguments... arguments) { (answer(arguments), ...); }

  template <class Argument>
  static void answer(Argument argument) {
    if constexpr (std::is_same_v<Argument, int*> || std::is_same_v<Argument, size_t*>) out(argument).set(1);
  }
};

// As with_type(), for the arguments of the 64-bit interface that must agree.
template <class Body>
void with_one_type(std::initializer_list<cudaDataType> types, Body body) {
  for (const cudaDataType type : types) require(type == *types.begin(), "the data types differ");
  with_type(*types.begin(), body);
}

template <class T>
Matrix<T> column(const T* data, int64_t n) {
  return matrix<T>(data, n, 1, larger<int64_t>(n, 1));
}

}  // namespace transom::cusolver

#define TRANSOM_WORKSPACE_QUERY(name) TRANSOM_MATHS_EXPORT(name, WorkspaceQuery<decltype(::name)>::call)
