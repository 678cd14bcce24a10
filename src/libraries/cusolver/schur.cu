// Eigenvalues of a general matrix, by Francis's QR steps. All is done in complex numbers; a real matrix stays
// real until its blocks of two are split, so its eigenvalues come in exact pairs.
#include "libraries/cusolver/scaling.cuh"

namespace transom::cusolver {

template <class R>
TRANSOM_DEVICE Complex<R> complex_root(Complex<R> z) {
  const R most = sqrt((magnitude(z) + abs(z.re)) / 2), other = most == 0 ? 0 : z.im / (2 * most);
  return z.re >= 0 ? Complex<R>{most, other} : Complex<R>{abs(other), z.im < 0 ? -most : most};
}

// Changes h by similarities, and keeps their product in `basis`, which may have no rows. Every thread calls
// every function, and takes the same decisions.
template <class R>
struct Reduction {
  using C = Complex<R>;
  Matrix<C> h, basis;
  C* x;  // The vector that reflect() turns into a multiple of the first axis.
  int n = h.columns;

  // Evens out each row and column with a power of two, since rounding errors go with the largest element.
  TRANSOM_DEVICE void balance() const {
    for (bool changed = true; changed;) {
      changed = false;
      for (int k = 0; k < n; ++k) {
        C sums{};
        for (int i = threadIdx.x; i < n; i += blockDim.x) sums += {taxicab(h(i, k)), taxicab(h(k, i))};
        const auto [column, row] = block_reduce(sums);
        if (!(column / 2 < column && row / 2 < row)) continue;  // Zero, or not finite.
        const R factor = column < row / 4 ? 2 : row < column / 4 ? 0.5 : 1;
        if (factor == 1) continue;
        for (int i = threadIdx.x; i < n; i += blockDim.x) {
          if (i != k) h(i, k) *= factor, h(k, i) *= 1 / factor;
          if (i < basis.rows) basis(i, k) *= factor;
        }
        __syncthreads();
        changed = true;
      }
    }
  }

  // In rows and columns from `first`. What it clears in `cleared_column` becomes exactly zero.
  TRANSOM_DEVICE void reflect(int first, int length, int cleared_column) const {
    __syncthreads();
    R size = 0, squares = 0;
    for (int i = 1; i < length; ++i) size += taxicab(x[i]);
    if (size != 0) {
      size += taxicab(x[0]);
      for (int i = 0; i < length; ++i) squares += squared_magnitude(x[i] / size);
      const R norm = sqrt(squares), lead = magnitude(x[0] / size);
      const C head = (lead == 0 ? C{1} : x[0] / size / lead) * (lead + norm);
      const auto turn = [&](const Matrix<C>& m, bool conjugated) {
        const auto v = [&](int i) {
          const C element = i == 0 ? head : x[i] / size;
          return conjugated ? conj(element) : element;
        };
        for (int j = threadIdx.x; j < m.columns; j += blockDim.x) {
          C sum{};
          for (int i = 0; i < length; ++i) sum += conj(v(i)) * m(first + i, j);
          sum = sum / (norm * (norm + lead));
          for (int i = 0; i < length; ++i) m(first + i, j) -= v(i) * sum;
        }
        __syncthreads();
      };
      turn(h, false);
      turn(h.transposed(), true);
      turn(basis.transposed(), true);
    }
    for (int i = 1 + threadIdx.x; i < length && cleared_column >= 0; i += blockDim.x)
      h(first + i, cleared_column) = {};
    __syncthreads();
  }

  TRANSOM_DEVICE void clear_below_subdiagonal(int column, int length) const {
    for (int i = threadIdx.x; i < length; i += blockDim.x) x[i] = h(column + 1 + i, column);
    reflect(column + 1, length, column);
  }

  // The first row of the block that ends at `last`, and has nothing negligible under its diagonal.
  TRANSOM_DEVICE int detach_block(int last) const {
    int k = last;
    for (; k > 0; --k) {
      const R beside = larger(taxicab(h(k - 1, k - 1)) + taxicab(h(k, k)), kPrecision<R> * kPrecision<R>);
      if (taxicab(h(k, k - 1)) <= kPrecision<R> * beside) break;
    }
    __syncthreads();
    if (k > 0 && threadIdx.x == 0) h(k, k - 1) = {};
    __syncthreads();
    return k;
  }

  // The shifts are the eigenvalues of the last two rows, or arbitrary ones that break a cycle.
  TRANSOM_DEVICE void step(int first, int last, bool is_stuck) const {
    const R size = taxicab(h(last, last - 1)) + taxicab(h(last - 1, last - 2));
    const C d = h(last, last) + (is_stuck ? R(0.75) * size : 0), a = is_stuck ? d : h(last - 1, last - 1);
    const C bc = is_stuck ? C{R(-0.4375) * size * size} : h(last - 1, last) * h(last, last - 1);
    if (threadIdx.x == 0) {
      const C corner = h(first, first);
      x[0] = ((corner - a) * (corner - d) - bc) / h(first + 1, first) + h(first, first + 1);
      x[1] = (corner - a) + (h(first + 1, first + 1) - d);
      x[2] = h(first + 2, first + 1);
    }
    reflect(first, 3, -1);
    for (int column = first; column + 1 < last; ++column)
      clear_below_subdiagonal(column, smaller(3, last - column));
  }

  // Of a real block's conjugate pair, the one above the real axis comes first.
  TRANSOM_DEVICE void split_pair(int k, bool is_real) const {
    const C half = (h(k, k) - h(k + 1, k + 1)) / 2, middle = h(k + 1, k + 1) + half;
    C root = complex_root(half * half + h(k, k + 1) * h(k + 1, k));
    if (real(conj(half) * root) < 0) root = -root;
    if (threadIdx.x == 0) x[0] = half + root, x[1] = h(k + 1, k);
    reflect(k, 2, k);
    if (threadIdx.x == 0 && is_real && root.im != 0) h(k, k) = middle + root, h(k + 1, k + 1) = middle - root;
    __syncthreads();
  }

  // Makes h upper triangular. Returns how many of its first eigenvalues have not converged.
  TRANSOM_DEVICE int triangulate(bool is_real) const {
    constexpr int kMaxSteps = 300;
    for (int column = 0; column + 2 < n; ++column) clear_below_subdiagonal(column, n - 1 - column);
    for (int last = n - 1, steps = 0; last > 0;) {
      const int first = detach_block(last);
      if (first + 1 == last) split_pair(first, is_real);
      if (first + 1 >= last) {
        last = first - 1, steps = 0;
      } else if (++steps > kMaxSteps) {
        return last + 1;
      } else {
        step(first, last, steps % 10 == 0);
      }
    }
    return 0;
  }

  // One thread finds the triangle's eigenvector k.
  TRANSOM_DEVICE void substitute(const Matrix<C>& y, int k) const {
    const R least_gap = kPrecision<R> * larger(taxicab(h(k, k)), kPrecision<R> * kPrecision<R>);
    y(k, k) = 1;
    for (int i = k - 1; i >= 0; --i) {
      C sum{};
      for (int j = i + 1; j <= k; ++j) sum += h(i, j) * y(j, k);
      const C gap = h(k, k) - h(i, i);
      y(i, k) = sum / (taxicab(gap) < least_gap ? C{least_gap} : gap);
      const R size = taxicab(y(i, k));
      for (int j = i; j <= k && size > 2; ++j) y(j, k) = y(j, k) / size;
    }
  }

  // One thread takes it to the first basis, in place of h's column, with length 1 and its largest part real.
  TRANSOM_DEVICE void transform_back(const Matrix<C>& y, int k) const {
    int largest = 0;
    for (int i = 0; i < n; ++i) {
      C sum{};
      for (int j = 0; j <= k; ++j) sum += basis(i, j) * y(j, k);
      h(i, k) = sum;
      if (magnitude(sum) > magnitude(h(largest, k))) largest = i;
    }
    const C pivot = h(largest, k);
    R squares = 0;
    for (int i = 0; i < n; ++i) squares += squared_magnitude(h(i, k) = i == largest ? C{1} : h(i, k) / pivot);
    for (int i = 0; i < n; ++i) h(i, k) = h(i, k) / sqrt(squares);
  }
};

template <class T>
TRANSOM_DEVICE void Schur<T>::run() const {
  using R = Real<T>;
  const Reduction<R> reduction{work, basis, spare.data};
  const int n = a.columns;
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    for (int j = 0; j < n; ++j) work(i, j) = a(i, j);
    for (int j = 0; j < n && basis.rows != 0; ++j) basis(i, j) = i == j ? 1 : 0;
  }
  __syncthreads();
  reduction.balance();
  const R scale = normalise(work);
  const int unconverged = reduction.triangulate(!kIsComplex<T>);
  if (threadIdx.x == 0 && info != nullptr) *info = unconverged;
  for (int k = threadIdx.x; k < n; k += blockDim.x) {
    values(k, 0) = scale * work(k, k).re, values(k, 1) = scale * work(k, k).im;
    if (basis.rows != 0) reduction.substitute(spare, k);
  }
  __syncthreads();
  for (int k = threadIdx.x; k < basis.rows; k += blockDim.x) {
    // As in LAPACK, a real matrix's pair shares two columns: the first one's real and imaginary parts.
    if (!kIsComplex<T> && values(k, 1) < 0) continue;
    reduction.transform_back(spare, k);
    for (int i = 0; i < n; ++i) {
      if constexpr (kIsComplex<T>) {
        vectors(i, k) = work(i, k);
      } else {
        vectors(i, k) = work(i, k).re;
        if (values(k, 1) > 0 && k + 1 < n) vectors(i, k + 1) = work(i, k).im;
      }
    }
  }
}

}  // namespace transom::cusolver

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::Schur);
