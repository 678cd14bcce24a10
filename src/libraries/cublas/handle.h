// cuBLAS's handle, and how a function is offered to its twin in rocBLAS.
#pragma once
#include "libraries/dense/arguments.h"
#include "libraries/rocm/blas.h"

namespace transom::cublas {

using namespace dense;

struct Handle : Object {
  Handle() { stubs::require_context(); }

  bool scalars_on_device() const { return pointer_mode == CUBLAS_POINTER_MODE_DEVICE; }

  template <class T, class Stored>
  Factor<T> factor(const Stored* pointer) const {
    return dense::factor<T>(scalars_on_device(), pointer);
  }

  template <class Function, class... Arguments>
  bool call_rocm(Function function, Arguments... arguments) const {
    const auto scalars = scalars_on_device() ? rocm::Scalars::kOnDevice : rocm::Scalars::kOnHost;
    return rocm::call_blas(stream, scalars, function, arguments...);
  }

  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  // These three only permit shortcuts, which we do not take.
  cublasAtomicsMode_t atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
  int multiprocessor_target = 0;
};

// A column. With a negative increment, it runs backwards from the far end.
template <class T, class Pointer>
Matrix<T> vector(Pointer data, int64_t n, int64_t increment) {
  Matrix<T> result = matrix<T>(data, n, 1, larger<int64_t>(n, 1));
  result.row_stride = increment, result.column_stride = 0;
  result.offset = increment < 0 ? (1 - n) * increment : 0;
  return result;
}

template <class T>
Matrix<T> packed(cublasFillMode_t fill, const T* data, int64_t n) {
  Matrix<T> result = triangle(fill, matrix<T>(data, n, n, larger<int64_t>(n, 1)));
  result.column_stride = is_lower(fill) ? n : 0;
  result.column_growth = is_lower(fill) ? -1 : 1;
  return result;
}

// op(A), for a matrix of which one side is stored.
template <class T>
Matrix<T> triangular(cublasOperation_t operation, cublasDiagType_t diagonal, const Matrix<T>& a) {
  require(diagonal == CUBLAS_DIAG_UNIT || diagonal == CUBLAS_DIAG_NON_UNIT, "the diagonal's kind is unknown");
  return apply(operation, a.unit(diagonal == CUBLAS_DIAG_UNIT));
}

inline constexpr Mirror kSymmetric = Mirror::kSymmetric, kHermitian = Mirror::kHermitian;

template <class T, Mirror kMirror>
using RealIfHermitian = std::conditional_t<kMirror == kHermitian, Real<T>, T>;

// Specialised for a body whose twin is known to go wrong for some arguments.
template <auto kBody>
struct TwinFault {
  static bool affects(auto... /*arguments*/) { return false; }
};

// The body of a function whose twin in rocBLAS takes the same arguments. kRoute is "cublasName rocblas_name".
template <class Declared, const char* kRoute, auto kBody>
struct Twin;

template <class... Arguments, const char* kRoute, class... Parameters, void (*kBody)(Handle&, Parameters...)>
struct Twin<cublasStatus_t(cublasHandle_t, Arguments...), kRoute, kBody> {
  static void call(Handle& handle, Arguments... arguments) {
    const rocm::BlasFunction<decltype(rocm::from_cuda(arguments))...> twin{__builtin_strchr(kRoute, ' ') + 1};
    if (TwinFault<kBody>::affects(arguments...) || !handle.call_rocm(twin, rocm::from_cuda(arguments)...))
      kBody(handle, adapt<Parameters>(arguments)...);
  }
};

}  // namespace transom::cublas

#define TRANSOM_TWIN(name, twin, ...)                             \
  static constexpr char transom_route_##name[] = #name " " #twin; \
  TRANSOM_MATHS_EXPORT(name, Twin<decltype(::name), transom_route_##name, &__VA_ARGS__>::call)
