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
TRANSOM_DEVICE void DiagonalSigns<T>::run() const {
  const int64_t member = first_member + blockIdx.y;
  for (int64_t j = grid_thread(); j < r.columns; j += grid_threads()) {
    if (real(r.member(member)(j, j)) < 0) signs.member(member)(j, j) = T{-1};
  }
}

}  // namespace transom::cusolver

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::CholeskyPanel);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cusolver::DiagonalSigns);
