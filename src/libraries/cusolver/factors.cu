#include "libraries/common/device.cuh"
#include "libraries/cusolver/kernels.h"

namespace transom::cusolver {

template <class T>
TRANSOM_DEVICE void CholeskyPanel<T>::run() const {
  const int64_t member = first_member + blockIdx.y;
  if (first != 0 && info[member] != 0) return;
  const Matrix<T> m = a.member(member);
  int failed_at = 0;
  for (int64_t j = 0; j < m.rows; ++j) {
    const Real<T> pivot = real(m(j, j)), root = sqrt(pivot);
    __syncthreads();
    if (!(pivot > 0)) {
      failed_at = first + j + 1;
      break;
    }
    for (int64_t i = j + threadIdx.x; i < m.rows; i += blockDim.x)
      m(i, j) = i == j ? T{root} : m(i, j) / root;
    __syncthreads();
    for (int64_t i = j + 1 + threadIdx.x; i < m.rows; i += blockDim.x) {
      for (int64_t k = j + 1; k <= i; ++k) m(i, k) -= m(i, j) * conj(m(k, j));
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) info[member] = failed_at;
}

template <class T>
TRANSOM_DEVICE void MakeReflector<T>::run() const {
  using R = Real<T>;
  const Matrix<T> m = a.member(first_member + blockIdx.y);
  const T head = m(j, j);
  R tail = 0;
  for (int64_t i = j + 1 + threadIdx.x; i < m.rows; i += blockDim.x)
    tail = hypotenuse(tail, magnitude(m(i, j)));
  tail = block_reduce(tail, [](R x, R y) { return hypotenuse(x, y); });
  const bool needed = tail != 0 || imag(head) != 0;
  const R length = hypotenuse(magnitude(head), tail), beta = real(head) < 0 ? length : -length;
  for (int64_t i = j + threadIdx.x; i < m.rows && needed; i += blockDim.x)
    m(i, j) = i == j ? T{beta} : m(i, j) / (head - T{beta});
  if (threadIdx.x == 0) tau.member(first_member + blockIdx.y)(j, 0) = needed ? (T{beta} - head) / beta : T{};
}

template <class T>
TRANSOM_DEVICE void Reflect<T>::run() const {
  const int64_t member = first_member + blockIdx.y, column = blockIdx.x;
  const Matrix<T> v = reflectors.member(member), x = c.member(member);
  // A conjugated c stands for its conjugate, which is the same as conjugating Q.
  const auto element = [&](int64_t i, int64_t j) {
    return i == j ? T{1} : c.conjugated ? conj(v(i, j)) : v(i, j);
  };
  // A thread keeps the same rows throughout, so it needs no other thread's stores.
  for (int64_t step = 0; step < v.columns; ++step) {
    const int64_t j = adjoint ? step : v.columns - 1 - step;
    T product{};
    for (int64_t i = threadIdx.x; i < x.rows; i += blockDim.x) {
      if (i >= j) product += conj(element(i, j)) * x(i, column);
    }
    const T factor = tau.member(member)(j, 0);
    product = block_reduce(product) * (adjoint != c.conjugated ? conj(factor) : factor);
    for (int64_t i = threadIdx.x; i < x.rows; i += blockDim.x) {
      if (i >= j) x(i, column) -= element(i, j) * product;
    }
  }
}

template <class T>
TRANSOM_DEVICE void DiagonalSigns<T>::run() const {
  const int64_t member = first_member + blockIdx.y;
  for (int64_t j = grid_thread(); j < r.columns; j += grid_threads()) {
    if (real(r.member(member)(j, j)) < 0) signs.member(member)(j, j) = T{-1};
  }
}

}  // namespace transom::cusolver

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::CholeskyPanel);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::MakeReflector);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::Reflect);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::DiagonalSigns);
