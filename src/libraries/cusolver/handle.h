// cuSOLVER's handle, and what its routines share.
#pragma once
#include <cusolverDn.h>

#include "libraries/cublas/dense/arguments.h"
#include "libraries/cublas/dense/rocm.h"
#include "libraries/cusolver/kernels.h"

namespace transom::cusolver {

struct Handle : Object {
  Handle() { ensure_context(); }

  // Calls rocSOLVER's routine for the type, if it can: "getrf" is rocsolver_sgetrf for float.
  template <class T>
  bool call_rocm(const char* routine, std::initializer_list<RocmArgument> arguments) {
    const char letter = (kIsComplex<T> ? "cz" : "sd")[sizeof(Real<T>) / 8];
    return rocm.call(stream, (std::string("rocsolver_") + letter + routine).c_str(), arguments);
  }

  // For routines that cannot fail once their arguments are checked.
  void clear(int* info) const;

  cudaStream_t stream = nullptr;
  RocmBridge rocm;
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

// A routine and its bufferSize.
#define TRANSOM_SOLVER(name, ...)                      \
  TRANSOM_MATHS_EXPORT(cusolverDn##name, __VA_ARGS__); \
  TRANSOM_MATHS_EXPORT(cusolverDn##name##_bufferSize,  \
                       WorkspaceQuery<decltype(::cusolverDn##name##_bufferSize)>::call)

// The same in four types. The complex routines may have another name.
// NOLINTBEGIN(bugprone-macro-parentheses): a template's name cannot be in parentheses.
#define TRANSOM_SOLVERS(real_name, complex_name, body) \
  TRANSOM_SOLVER(S##real_name, body<float>);           \
  TRANSOM_SOLVER(D##real_name, body<double>);          \
  TRANSOM_SOLVER(C##complex_name, body<ComplexFloat>); \
  TRANSOM_SOLVER(Z##complex_name, body<ComplexDouble>)
// NOLINTEND(bugprone-macro-parentheses)
