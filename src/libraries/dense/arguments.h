// Checks BLAS's arguments, and turns them into views.
#pragma once
#include <cublas_v2.h>

#include "libraries/common/entry.h"
#include "libraries/dense/operations.h"

namespace transom::dense {

using ComplexFloat = Complex<float>;
using ComplexDouble = Complex<double>;

// Column-major.
template <class T>
Matrix<T> matrix(const T* data, int64_t rows, int64_t columns, int64_t leading) {
  require(rows >= 0 && columns >= 0, "a dimension is negative");
  require(leading >= larger<int64_t>(rows, 1), "a leading dimension is too small");
  return {const_cast<T*>(data), rows, columns, 1, leading};
}

template <class T>
Matrix<T> matrix(const T* const* pointers, int64_t rows, int64_t columns, int64_t leading) {
  Matrix<T> result = matrix<T>(static_cast<const T*>(nullptr), rows, columns, leading);
  result.pointers = const_cast<T* const*>(pointers);
  return result;
}

inline int64_t batch_count(int64_t count) {
  require(count >= 0, "the batch count is negative");
  return count;
}

inline bool transposes(cublasOperation_t operation) {
  require(operation >= CUBLAS_OP_N && operation <= CUBLAS_OP_C, "an operation is not N, T or C");
  return operation != CUBLAS_OP_N;
}

inline bool is_lower(cublasFillMode_t fill) {
  require(fill == CUBLAS_FILL_MODE_LOWER || fill == CUBLAS_FILL_MODE_UPPER,
          "the fill mode is not a triangle");
  return fill == CUBLAS_FILL_MODE_LOWER;
}

inline bool is_left(cublasSideMode_t side) {
  require(side == CUBLAS_SIDE_LEFT || side == CUBLAS_SIDE_RIGHT, "the side is unknown");
  return side == CUBLAS_SIDE_LEFT;
}

template <class T>
Matrix<T> apply(cublasOperation_t operation, const Matrix<T>& a) {
  return transposes(operation) ? a.transposed().conjugate(operation == CUBLAS_OP_C) : a;
}

// op(A), which has these rows and columns.
template <class T, class Pointer>
Matrix<T> operand(cublasOperation_t operation, Pointer data, int64_t rows, int64_t columns, int64_t leading) {
  if (transposes(operation)) std::swap(rows, columns);
  return apply(operation, matrix<T>(data, rows, columns, leading));
}

template <class T>
Matrix<T> triangle(cublasFillMode_t fill, const Matrix<T>& a) {
  return is_lower(fill) ? a.lower() : a.upper();
}

// `pointer` is on the device or the host.
template <class T, class Stored>
Factor<T> factor(bool on_device, const Stored* pointer) {
  using F = Factor<T>;
  require(pointer != nullptr, "alpha, beta or another scalar is null");
  if (!on_device) return {static_cast<T>(*pointer)};
  return {{}, pointer, std::is_same_v<Stored, T> ? F::kOwn : sizeof(Stored) == 2 ? F::kHalf : F::kReal};
}

// Calls `body(T{})`.
template <class Body>
void with_type(cudaDataType type, Body body) {
  switch (type) {
    case CUDA_R_32F: return body(float{});
    case CUDA_R_64F: return body(double{});
    case CUDA_C_32F: return body(ComplexFloat{});
    case CUDA_C_64F: return body(ComplexDouble{});
    default: require_supported(false, "the data type is not one of BLAS's four");
  }
}

}  // namespace transom::dense
