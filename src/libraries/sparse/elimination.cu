#include "libraries/common/device.cuh"
#include "libraries/sparse/elimination.h"

namespace transom::sparse {

using namespace maths;

TRANSOM_DEVICE inline void wait_for(const Elimination& work, int64_t row) {
  for (unsigned is_done = 0; is_done == 0;)
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(is_done) : "l"(work.progress + 1 + row) : "memory");
}

// `body` says whether the row's pivot is zero.
TRANSOM_DEVICE void for_each_row(const Elimination& work, bool is_lower, auto body) {
  for (;;) {
    int ticket = threadIdx.x == 0 ? __nvvm_atom_add_gen_i(reinterpret_cast<int*>(work.progress), 1) : 0;
    ticket = __nvvm_shfl_sync_idx_i32(~0u, ticket, 0, 31);
    if (static_cast<unsigned>(ticket) >= work.a.row_count) return;
    const int64_t row = is_lower ? ticket : work.a.row_count - 1 - ticket;
    for (int64_t entry = work.a.rows[row] + threadIdx.x; entry < work.a.rows[row + 1]; entry += 32) {
      const int64_t column = work.a.columns[entry];
      if (is_lower ? column < row : column > row) wait_for(work, column);
    }
    __syncthreads();
    const bool is_singular = body(row);
    __syncthreads();
    if (threadIdx.x != 0) continue;
    if (is_singular && work.zero_pivot != nullptr) __nvvm_atom_min_gen_ui(work.zero_pivot, row);
    asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(work.progress + 1 + row) : "memory");
  }
}

template <class T>
TRANSOM_DEVICE void SolveTriangle<T>::run() const {
  // The lanes share a row's entries, unless there are columns enough for them.
  const int team = x.columns < 8 ? 32 : 1, member = threadIdx.x % team;
  for_each_row(*this, is_lower, [&](int64_t row) {
    bool is_singular = false;
    for (int64_t column = threadIdx.x / team; column < x.columns; column += 32 / team) {
      T sum{}, pivot{};
      for (int64_t entry = a.rows[row] + member; entry < a.rows[row + 1]; entry += team) {
        const int64_t other = a.columns[entry];
        const T value = conjugates_a ? conj(a.value<T>(entry)) : a.value<T>(entry);
        if (other == row) pivot += value;
        if (is_lower ? other < row : other > row) sum += value * x.at<T>({other, column, 0});
      }
      if (team != 1) sum = warp_reduce(sum), pivot = warp_reduce(pivot);
      is_singular = !is_unit && pivot == T{};
      if (member != 0) continue;
      const T given = b.at<T>({row, column, 0}),
              rest = alpha.get() * (conjugates_b ? conj(given) : given) - sum;
      x.at<T>({row, column, 0}) = is_unit ? rest : rest / pivot;
    }
    return is_singular;
  });
}

template <class T>
TRANSOM_DEVICE T diagonal_of(const Sparse& a, int64_t row) {
  const int64_t entry = a.find(row, row);
  return entry < 0 ? T{} : a.value<T>(entry);
}

template <class T>
TRANSOM_DEVICE void IncompleteLu<T>::run() const {
  for_each_row(*this, true, [&](int64_t row) {
    const int64_t diagonal = a.first_from(row, row);
    for (int64_t left = a.rows[row]; left < diagonal; ++left) {
      const int64_t above = a.columns[left];
      const T multiple = a.value<T>(left) / diagonal_of<T>(a, above);
      __syncthreads();
      if (threadIdx.x == 0) a.value<T>(left) = multiple;
      for (int64_t entry = left + 1 + threadIdx.x; entry < a.rows[row + 1]; entry += 32) {
        const int64_t source = a.find(above, a.columns[entry]);
        if (source >= 0) a.value<T>(entry) -= multiple * a.value<T>(source);
      }
      __syncthreads();
    }
    if (threadIdx.x != 0 || a.find(row, row) < 0) return true;
    T& pivot = a.value<T>(diagonal);
    const double size = sqrt(squared_magnitude(Complex<double>{real(pivot), imag(pivot)}));
    if (boost.is_on && size <= boost.tolerance.get()) {
      pivot = boost.value.get();
      if (boost.was_used != nullptr) *boost.was_used = 1;
    }
    return pivot == T{};
  });
}

template <class T>
TRANSOM_DEVICE void IncompleteCholesky<T>::run() const {
  for_each_row(*this, true, [&](int64_t row) {
    bool is_singular = true;
    for (int64_t target = a.rows[row]; target < a.rows[row + 1] && a.columns[target] <= row; ++target) {
      const int64_t above = a.columns[target];
      T sum{};
      for (int64_t entry = a.rows[row] + threadIdx.x; entry < target; entry += 32) {
        const int64_t source = a.find(above, a.columns[entry]);
        if (source >= 0) sum += a.value<T>(entry) * conj(a.value<T>(source));
      }
      sum = warp_reduce(sum);
      if (threadIdx.x == 0) {
        const T rest = a.value<T>(target) - sum;
        is_singular = above != row || !(real(rest) > 0);
        a.value<T>(target) = above == row ? T{sqrt(real(rest))} : rest / diagonal_of<T>(a, above);
      }
      __syncthreads();
    }
    return is_singular;
  });
}

}  // namespace transom::sparse

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::sparse::SolveTriangle);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::sparse::IncompleteLu);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::sparse::IncompleteCholesky);
