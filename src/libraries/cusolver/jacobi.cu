// Jacobi's methods. A sweep meets every pair of columns once, in rounds of disjoint pairs, a warp for each.
#include "libraries/cusolver/scaling.cuh"

namespace transom::cusolver {

template <class T>
struct Rotation {
  Real<T> cosine = 1;
  T sine{};

  // The one that diagonalises the Hermitian matrix {{first, off}, {conj(off), second}}.
  TRANSOM_DEVICE static Rotation of(Real<T> first, T off, Real<T> second) {
    using R = Real<T>;
    const R size = magnitude(off), gap = (second - first) / 2;
    const R tangent = (gap < 0 ? -size : size) / (abs(gap) + hypotenuse(gap, size));
    const R cosine = 1 / sqrt(1 + tangent * tangent);
    return {cosine, off / size * (tangent * cosine)};
  }

  // By one warp.
  TRANSOM_DEVICE void turn_columns(const Matrix<T>& m, int64_t p, int64_t q) const {
    for (int64_t i = threadIdx.x % 32; i < m.rows && sine != T{}; i += 32) {
      const T x = m(i, p), y = m(i, q);
      m(i, p) = cosine * x - conj(sine) * y;
      m(i, q) = sine * x + cosine * y;
    }
  }
};

// A round-robin tournament. With an odd count, one column sits out each round.
template <class Visit>
TRANSOM_DEVICE void for_pairs_of_round(int n, int round, Visit visit) {
  const int last = n - 1 + n % 2;
  for (int pair = threadIdx.x / 32; 2 * pair < n; pair += blockDim.x / 32) {
    const int p = (round + pair) % last, q = pair == 0 ? last : (round + last - pair) % last;
    if (q < n) visit(smaller(p, q), larger(p, q));
  }
  __syncthreads();
}

template <class T>
TRANSOM_DEVICE T column_product(const Matrix<T>& m, int64_t p, int64_t q) {
  T sum{};
  for (int64_t i = threadIdx.x % 32; i < m.rows; i += 32) sum += conj(m(i, p)) * m(i, q);
  return warp_reduce(sum);
}

template <class T>
TRANSOM_DEVICE void swap_columns(const Matrix<T>& m, int64_t p, int64_t q) {
  for (int64_t i = threadIdx.x; i < m.rows; i += blockDim.x) {
    const T old = m(i, p);
    m(i, p) = m(i, q), m(i, q) = old;
  }
}

// Eigenvalues ascend, and singular values descend.
template <class T>
TRANSOM_DEVICE void sort(const Matrix<Real<T>>& values, bool ascending, const Matrix<T>& a,
                         const Matrix<T>& vectors) {
  for (int64_t j = 0; j < values.rows; ++j) {
    Greatest<Real<T>> best{-Real<T>(__builtin_inff()), j};
    for (int64_t k = j + threadIdx.x; k < values.rows; k += blockDim.x)
      best = best + Greatest<Real<T>>{ascending ? -values(k, 0) : values(k, 0), k};
    const int64_t other = block_reduce(best).index;
    swap_columns(a, j, other);
    swap_columns(vectors, j, other);
    swap_columns(values.transposed(), j, other);
    __syncthreads();
  }
}

template <class T>
TRANSOM_DEVICE void Jacobi<T>::run() const {
  using R = Real<T>;
  const int64_t member = first_member + blockIdx.y;
  const Matrix<T> m = a.member(member), v = vectors.member(member), saved = spare.member(member);
  const Matrix<R> result = values.member(member);
  const int n = m.columns;
  const R scale = normalise(m),
          tolerance = larger<R>(limits.tolerance, kPrecision<R> * (eigenvalues ? 1 : sqrt(R(m.rows))));
  // Below this, an element or a column is as good as zero beside the largest.
  const R negligible =
      eigenvalues ? kPrecision<R> / n : kPrecision<R> * kPrecision<R> * kPrecision<R> * kPrecision<R>;

  int sweeps = 0;
  R residual = 0;
  bool converged = false;
  for (; !converged && sweeps < limits.max_sweeps; ++sweeps) {
    int turns = 0;
    residual = 0;
    for (int round = 0; round < n - 1 + n % 2; ++round) {
      for_pairs_of_round(n, round, [&](int p, int q) {
        const R first = real(eigenvalues ? m(p, p) : column_product(m, p, p));
        const R second = real(eigenvalues ? m(q, q) : column_product(m, q, q));
        const T off = eigenvalues ? m(p, q) : column_product(m, p, q);
        const bool turn =
            magnitude(off) > larger(negligible, tolerance * sqrt(abs(first)) * sqrt(abs(second)));
        const Rotation<T> rotation = turn ? Rotation<T>::of(first, off, second) : Rotation<T>{};
        __nvvm_bar_warp_sync(~0u);
        rotation.turn_columns(m, p, q);
        rotation.turn_columns(v, p, q);
        if (threadIdx.x % 32 != 0) return;
        saved(0, p) = rotation.cosine, saved(1, p) = conj(rotation.sine);
        turns += turn, residual += 2 * squared_magnitude(off);
      });
      if (!eigenvalues) continue;
      for_pairs_of_round(n, round, [&](int p, int q) {
        Rotation<T>{real(saved(0, p)), saved(1, p)}.turn_columns(m.transposed(), p, q);
        __nvvm_bar_warp_sync(~0u);
        if (saved(1, p) != T{}) m(p, q) = m(q, p) = T{};
      });
    }
    converged = block_reduce(turns) == 0;
  }

  residual = sqrt(block_reduce(residual)) * scale;
  for (int j = threadIdx.x / 32; j < n; j += blockDim.x / 32)
    result(j, 0) = scale * (eigenvalues ? real(m(j, j)) : sqrt(real(column_product(m, j, j))));
  __syncthreads();
  sort(result, eigenvalues, m, v);
  if (threadIdx.x != 0) return;
  if (info != nullptr) info[member] = converged ? 0 : n + 1;
  if (report != nullptr) *report = {residual, sweeps};
}

}  // namespace transom::cusolver

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::Jacobi);
