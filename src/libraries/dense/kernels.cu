#include "libraries/common/device.cuh"
#include "libraries/dense/kernels.h"

namespace transom::dense {

template <class T>
TRANSOM_DEVICE void Combine<T>::run() const {
  const int64_t member = first_member + blockIdx.y;
  const T of_a = alpha.get(), of_b = beta.get();
  // A plain copy must keep infinities, which a complex product would not.
  const auto term = [&](T factor, const Matrix<T>& matrix, int64_t i, int64_t j) {
    const T value = matrix.member(member).get(i, j);
    return factor == T{1} ? value : factor * value;
  };
  for (int64_t index = grid_thread(); index < c.rows * c.columns; index += grid_threads()) {
    const int64_t i = index % c.rows, j = index / c.rows;
    if (!c.stores(i, j)) continue;
    T sum = of_a == T{} ? T{} : term(of_a, a, i, j);
    if (of_b != T{}) sum += term(of_b, b, i, j);
    c.member(member).set(i, j, sum);
  }
}

template <class T>
TRANSOM_DEVICE void Multiply<T>::run() const {
  const int64_t member = first_member + blockIdx.y;
  const T of_product = alpha.get(), of_c = beta.get();
  const Matrix<T> result = c.member(member);
  const int shift = lanes == 1 ? 0 : 5, lane = threadIdx.x & (lanes - 1);
  for (int64_t index = grid_thread() >> shift; index < c.rows * c.columns; index += grid_threads() >> shift) {
    const int64_t i = index % c.rows, j = index / c.rows;
    if (!c.stores(i, j)) continue;
    T sum{};
    if (of_product != T{}) {
      const Matrix<T> left = a.member(member), right = b.member(member);
      const int64_t first = larger<int64_t>(0, larger(i - a.reach_below(), j - b.reach_above()));
      const int64_t last = smaller(a.columns - 1, smaller(i + a.reach_above(), j + b.reach_below()));
      for (int64_t k = first + lane; k <= last; k += lanes) sum += left.get(i, k) * right.get(k, j);
    }
    if (lanes != 1) sum = warp_reduce(sum);
    if (lane == 0) result.set(i, j, of_product * sum + (of_c == T{} ? T{} : of_c * result.get(i, j)));
  }
}

template <class T>
TRANSOM_DEVICE void Substitute<T>::run() const {
  const Matrix<T> triangle = a.member(first_member + blockIdx.y), x = b.member(first_member + blockIdx.y);
  const int64_t column = blockIdx.x, n = a.rows;
  for (int64_t step = 0; step < n; ++step) {
    const int64_t j = a.above == 0 ? step : n - 1 - step;
    const T solved = a.unit_diagonal ? x(j, column) : x(j, column) / triangle.get(j, j);
    __syncthreads();
    const int64_t last = smaller(n - 1, j + a.below);
    for (int64_t i = larger<int64_t>(0, j - a.above) + threadIdx.x; i <= last; i += blockDim.x)
      x(i, column) = i == j ? solved : x(i, column) - triangle.get(i, j) * solved;
    __syncthreads();
  }
}

template <class T>
TRANSOM_DEVICE void exchange(T& a, T& b) {
  const T old = a;
  a = b, b = old;
}

template <class T>
TRANSOM_DEVICE void LuPanel<T>::run() const {
  const int64_t member = first_member + blockIdx.y;
  const Matrix<T> m = a.member(member);
  const bool reports = threadIdx.x == 0 && info != nullptr;
  if (reports && first == 0) info[member] = 0;
  for (int64_t j = first; j < end; ++j) {
    if (pivots.data != nullptr) {
      Greatest<Real<T>> best{0, j};
      for (int64_t i = j + threadIdx.x; i < m.rows; i += blockDim.x)
        best = best + Greatest<Real<T>>{taxicab(m(i, j)), i};
      const int64_t other = block_reduce(best).index;
      if (threadIdx.x == 0) pivots.set(member, j, other);
      for (int64_t k = threadIdx.x; k < m.columns; k += blockDim.x) exchange(m(j, k), m(other, k));
      __syncthreads();
    }
    const T pivot = m(j, j);
    if (reports && pivot == T{} && info[member] == 0) info[member] = j + 1;
    for (int64_t i = j + 1 + threadIdx.x; i < m.rows && pivot != T{}; i += blockDim.x) {
      const T multiple = m(i, j) = m(i, j) / pivot;
      for (int64_t k = j + 1; k < end; ++k) m(i, k) -= multiple * m(j, k);
    }
    __syncthreads();
  }
}

template <class T>
TRANSOM_DEVICE void ExchangeRows<T>::run() const {
  const int64_t member = first_member + blockIdx.y;
  const Matrix<T> m = a.member(member);
  for (int64_t j = grid_thread(); j < m.columns; j += grid_threads()) {
    for (int64_t step = 0; step < m.rows; ++step) {
      const int64_t i = undo ? m.rows - 1 - step : step;
      exchange(m(i, j), m(pivots.get(member, i), j));
    }
  }
}

template <class T>
TRANSOM_DEVICE void FindZeroPivot<T>::run() const {
  const int64_t member = first_member + blockIdx.y;
  int position = 0;
  for (int64_t j = a.rows; j > 0; --j) {
    if (a.member(member)(j - 1, j - 1) == T{}) position = j;
  }
  info[member] = position;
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

}  // namespace transom::dense

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::dense::Combine);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::dense::Multiply);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::dense::Substitute);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::dense::LuPanel);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::dense::ExchangeRows);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::dense::FindZeroPivot);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::dense::MakeReflector);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::dense::Reflect);
