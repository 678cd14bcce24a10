#include "libraries/common/device.cuh"
#include "libraries/cublas/epilogue.h"

namespace transom::cublas {

// The form with tanh, which cuBLASLt specifies, rewritten with 1 + tanh(u) = 2 / (1 + exp(-2u)).
TRANSOM_DEVICE float gelu(float x) {
  constexpr float kRootOfTwoOverPi = 0.7978845608f, kLog2OfE = 1.4426950409f;
  return x / (1 + __nvvm_ex2_approx_f(-2 * kLog2OfE * kRootOfTwoOverPi * (x + 0.044715f * x * x * x)));
}

template <class T>
TRANSOM_DEVICE void Epilogue<T>::run() const {
  using S = Sum<T>;
  const int64_t member = first_member + blockIdx.y;
  const S of_c = beta.get();
  for (int64_t index = grid_thread(); index < d.rows * d.columns; index += grid_threads()) {
    const int64_t i = index % d.rows, j = index / d.rows;
    S value = product.member(member)(i, j);
    if (row_factors.data != nullptr) value *= row_factors.member(member)(i, 0);
    if (of_c != S{}) value += of_c * S(c.member(member)(i, j));
    if (bias.data != nullptr) value += S(bias.member(member)(i, 0));
    if (before_activation.data != nullptr) before_activation.member(member)(i, j) = T(value);
    if (activation == Activation::kRelu && real(value) < 0) value = S{};
    if constexpr (std::is_same_v<S, float>) {
      if (activation == Activation::kGelu) value = gelu(value);
    }
    d.member(member)(i, j) = T(value);
  }
}

}  // namespace transom::cublas

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cublas::Epilogue);
TRANSOM_KERNEL(transom::cublas::Epilogue<transom::maths::Half>);
TRANSOM_KERNEL(transom::cublas::Epilogue<transom::maths::Bfloat16>);
TRANSOM_KERNEL(transom::cublas::Epilogue<int32_t>);
