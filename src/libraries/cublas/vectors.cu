#include "libraries/common/device.cuh"
#include "libraries/cublas/vectors.h"

namespace transom::cublas {

template <class T>
TRANSOM_DEVICE void UpdateVectors<T>::run() const {
  const T alpha = factors[0].get();
  T h11 = alpha, h12 = factors[1].get(), h21 = -conj(h12), h22 = alpha;
  if (update == Update::kRotateModified) {
    if (alpha == T{-2}) return;
    h11 = alpha == T{} ? T{1} : factors[1].get(), h21 = alpha == T{1} ? T{-1} : factors[2].get();
    h12 = alpha == T{1} ? T{1} : factors[3].get(), h22 = alpha == T{} ? T{1} : factors[4].get();
  }
  if (update == Update::kAxpy && alpha == T{}) return;
  for (int64_t i = grid_thread(); i < x.rows; i += grid_threads()) {
    T &first = x.member(0)(i, 0), &second = y.member(0)(i, 0);
    const T old = first;
    switch (update) {
      case Update::kScale: first = alpha * old; break;
      case Update::kAxpy: second += alpha * old; break;
      case Update::kCopy: second = old; break;
      case Update::kSwap: first = second, second = old; break;
      default: first = h11 * old + h12 * second, second = h21 * old + h22 * second;
    }
  }
}

template <class T>
TRANSOM_DEVICE void ReduceVectors<T>::run() const {
  const auto merge = [reduction = reduction](Partial<T> a, Partial<T> b) -> Partial<T> {
    const T sum = reduction == Reduction::kNorm ? hypotenuse(real(a.sum), real(b.sum)) : a.sum + b.sum;
    return {sum, a.greatest + b.greatest};
  };
  const auto element = [&](int64_t i) -> Partial<T> {
    const T value = x.conjugated ? conj(x.member(0)(i, 0)) : x.member(0)(i, 0);
    if (reduction == Reduction::kDot) return {value * y.member(0)(i, 0), {}};
    if (reduction == Reduction::kNorm) return {magnitude(value), {}};
    return {taxicab(value), {reduction == Reduction::kLeast ? -taxicab(value) : taxicab(value), i}};
  };
  Partial<T> total{{}, {-Real<T>(__builtin_inff()), 0}};
  for (int64_t i = grid_thread(); i < x.rows; i += grid_threads())
    total = merge(total, earlier != nullptr ? earlier[i] : element(i));
  total = block_reduce(total, merge);
  if (threadIdx.x != 0) return;
  const int64_t position = x.rows == 0 ? 0 : total.greatest.index + 1;
  if (gridDim.x > 1) {
    static_cast<Partial<T>*>(result)[blockIdx.x] = total;
  } else if (reduction == Reduction::kDot) {
    *static_cast<T*>(result) = total.sum;
  } else if (reduction < Reduction::kGreatest) {
    *static_cast<Real<T>*>(result) = real(total.sum);
  } else if (result_size == 4) {
    *static_cast<int*>(result) = position;
  } else {
    *static_cast<int64_t*>(result) = position;
  }
}

template <class T>
TRANSOM_DEVICE void ConvertVector<T>::run() const {
  for (int64_t i = grid_thread(); i < narrow.rows; i += grid_threads()) {
    if (widens) {
      wide[i] = static_cast<float>(narrow.member(0)(i, 0));
    } else {
      narrow.member(0)(i, 0) = static_cast<T>(wide[i]);
    }
  }
}

}  // namespace transom::cublas

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cublas::UpdateVectors);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cublas::ReduceVectors);
TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cublas::MakeRotation);
TRANSOM_KERNEL(transom::cublas::MakeModifiedRotation<float>);
TRANSOM_KERNEL(transom::cublas::MakeModifiedRotation<double>);
TRANSOM_KERNEL(transom::cublas::ConvertVector<transom::maths::Half>);
TRANSOM_KERNEL(transom::cublas::ConvertVector<transom::maths::Bfloat16>);
