#include "libraries/common/device.cuh"
#include "libraries/cusolver/kernels.h"

namespace transom::cusolver {

// Multiplies a pair by the inverse of the 2 by 2 pivot at k, whose largest element is off the diagonal.
template <class T>
TRANSOM_DEVICE void divide_pair(const Matrix<T>& m, int64_t k, T& first, T& second) {
  const T off = m(k + 1, k), top = m(k, k) / off, bottom = m(k + 1, k + 1) / off;
  const T determinant = top * bottom - T{1}, x = first / off, y = second / off;
  first = (bottom * x - y) / determinant, second = (top * y - x) / determinant;
}

template <class T>
TRANSOM_DEVICE void FactorIndefinite<T>::run() const {
  using R = Real<T>;
  constexpr R kThreshold = 0.6403882032022076;  // (1 + sqrt(17)) / 8 bounds the growth best.
  const Matrix<T> m = this->a.member(0);
  const int64_t n = m.rows;
  const auto at = [&](int64_t i, int64_t j) -> T& { return m(larger(i, j), smaller(i, j)); };
  const auto greatest_beside = [&](int64_t line, int64_t first) {
    Greatest<R> best{0, this->renumbered(line)};
    for (int64_t i = first + threadIdx.x; i < n; i += blockDim.x) {
      if (i != line) best = best + Greatest<R>{taxicab(at(i, line)), this->renumbered(i)};
    }
    return block_reduce(best);
  };
  int failed_at = 0;
  for (int64_t k = 0, width; k < n; k += width) {
    const R own = taxicab(m(k, k));
    const Greatest<R> in_column = this->pivots.data != nullptr ? greatest_beside(k, k) : Greatest<R>{0, 0};
    const bool is_singular = !(larger(own, in_column.size) > 0);
    if (is_singular && failed_at == 0) failed_at = this->renumbered(k) + 1;
    int64_t other = k;
    width = 1;
    if (own < kThreshold * in_column.size) {
      const int64_t rival = this->renumbered(in_column.index);
      const R in_row = greatest_beside(rival, k).size;
      if (own < kThreshold * in_column.size * (in_column.size / in_row)) {
        other = rival;
        if (taxicab(m(rival, rival)) < kThreshold * in_row) width = 2;
      }
    }
    const int64_t last = k + width - 1;
    __syncthreads();
    for (int64_t i = k + threadIdx.x; i < n && other > last; i += blockDim.x) {
      if (i == other) continue;
      T &one = at(i, last), &another = at(i == last ? other : i, other);
      const T kept = one;
      one = another, another = kept;
    }
    if (threadIdx.x < width && this->pivots.data != nullptr) {
      const int64_t row = this->renumbered(other);
      this->pivots.set(0, this->renumbered(k + threadIdx.x), width == 1 ? row : -row - 2);
    }
    __syncthreads();
    if (is_singular) continue;
    // The update needs the columns as they were, so the multipliers replace them afterwards.
    for (int updates = 1; updates >= 0; --updates) {
      for (int64_t i = last + 1 + threadIdx.x; i < n; i += blockDim.x) {
        T first = m(i, k), second = width == 2 ? m(i, last) : T{};
        if (width == 2) divide_pair(m, k, first, second);
        if (width == 1) first = first / m(k, k);
        if (!updates) m(i, last) = second, m(i, k) = first;
        for (int64_t j = last + 1; j <= i && updates; ++j)
          m(i, j) -= width == 2 ? first * m(j, k) + second * m(j, last) : first * m(j, k);
      }
      __syncthreads();
    }
  }
  if (threadIdx.x == 0) *info = failed_at;
}

template <class T>
TRANSOM_DEVICE void SolveIndefinite<T>::run() const {
  const Matrix<T> m = this->a.member(0), columns = b.member(0);
  const int64_t n = m.rows;
  const auto x = [&](int64_t row) -> T& { return columns(this->renumbered(row), blockIdx.x); };
  const auto recorded = [&](int64_t k) {
    return this->pivots.data != nullptr ? this->pivots.get(0, this->renumbered(k)) : this->renumbered(k);
  };
  const auto exchange = [&](int64_t row) {
    const int64_t other = this->renumbered(recorded(row) < 0 ? -recorded(row) - 2 : recorded(row));
    if (threadIdx.x == 0) {
      const T kept = x(row);
      x(row) = x(other), x(other) = kept;
    }
    __syncthreads();
  };
  for (int64_t k = 0, last; k < n; k = last + 1) {
    last = recorded(k) < 0 ? k + 1 : k;
    exchange(last);
    for (int64_t i = last + 1 + threadIdx.x; i < n; i += blockDim.x)
      x(i) -= last != k ? m(i, k) * x(k) + m(i, last) * x(last) : m(i, k) * x(k);
    __syncthreads();
    if (threadIdx.x == 0 && last != k) divide_pair(m, k, x(k), x(last));
    if (threadIdx.x == 0 && last == k) x(k) = x(k) / m(k, k);
  }
  __syncthreads();
  for (int64_t last = n - 1, k; last >= 0; last = k - 1) {
    k = recorded(last) < 0 ? last - 1 : last;
    for (int64_t row = k; row <= last; ++row) {
      T sum{};
      for (int64_t i = last + 1 + threadIdx.x; i < n; i += blockDim.x) sum += m(i, row) * x(i);
      sum = block_reduce(sum);
      if (threadIdx.x == 0) x(row) -= sum;
    }
    exchange(last);
  }
}

}  // namespace transom::cusolver

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::FactorIndefinite);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::SolveIndefinite);
