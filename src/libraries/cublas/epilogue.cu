#include "libraries/common/elements.cuh"
#include "libraries/common/functions.cuh"
#include "libraries/cublas/epilogue.h"

namespace transom::cublas {

TRANSOM_DEVICE float gelu_slope(float x) {
  const float gate = gelu_gate(x), spread = gate * (1 - gate);
  return spread == 0 ? gate : gate + 2 * x * spread * kRootOfTwoOverPi * (1 + 3 * kGeluCubic * x * x);
}

// Magnitudes are ordered as their bits are.
TRANSOM_DEVICE void raise_to(float* greatest, float magnitude) {
  if (greatest == nullptr) return;
  magnitude = warp_reduce(magnitude, [](float x, float y) { return larger(x, y); });
  if (threadIdx.x % 32 == 0)
    __nvvm_atom_max_gen_i(reinterpret_cast<int*>(greatest), __builtin_bit_cast(int, magnitude));
}

template <class S>
TRANSOM_DEVICE void Epilogue<S>::run() const {
  constexpr bool kIsFloat = std::is_same_v<S, float>;
  const int64_t member = first_member + blockIdx.y;
  const auto get = [&](const Operand& from, int64_t i, int64_t j) {
    const S value = load<S>(from.type, from.member(member), from.place(i, j));
    return from.is_conjugated ? conj(value) : value;
  };
  const auto put = [&](const Operand& to, int64_t i, int64_t j, S value) {
    store(to.type, to.member(member), to.place(i, j), value);
  };
  const auto scaled = [](S value, float factor) {
    if constexpr (kIsFloat) value *= factor;
    return value;
  };
  float greatest = 0, greatest_before = 0;
  // A warp stays within a column, and so has a word of ReLU's bits.
  const int64_t height = (rows + 31) / 32 * 32;
  for (int64_t index = grid_thread(); index < height * columns; index += grid_threads()) {
    const int64_t i = index % height, j = index / height;
    const bool exists = i < rows;
    S value{};
    if (exists) {
      const S of_a = row_alphas ? get(row_alphas, i, 0) : alpha.get();
      const S of_c = row_betas ? get(row_betas, i, 0) : beta.get();
      if (of_a != S{}) value = scaled(of_a, row_scale.at(i) * column_scale.at(j)) * get(a, i, j);
      if (of_c != S{}) value += scaled(of_c, c_scale.at(0)) * get(c, i, j);
      if (bias) value += get(bias, i, 0);
    }
    if (auxiliary && (activation == Activation::kRelu || activation == Activation::kReluGradient)) {
      uint32_t& bits = static_cast<uint32_t*>(
          auxiliary.member(0))[(member * auxiliary.batch_stride + j * auxiliary.leading + i) / 32];
      const uint32_t positive = __nvvm_vote_ballot_sync(~0u, real(value) > 0);
      if (activation == Activation::kRelu && i % 32 == 0) bits = positive;
      if (activation == Activation::kReluGradient && (bits >> i % 32 & 1) == 0) value = S{};
    }
    if (!exists) continue;
    if (activation == Activation::kRelu && real(value) < 0) value = S{};
    if constexpr (kIsFloat) {
      if (activation == Activation::kGelu) {
        greatest_before = larger(greatest_before, abs(value));
        if (auxiliary) put(auxiliary, i, j, value * auxiliary_scale.at(0));
        value *= gelu_gate(value);
      }
      if (activation == Activation::kGeluGradient)
        value *= gelu_slope(get(auxiliary, i, j) * auxiliary_scale.at(0));
      greatest = larger(greatest, abs(value));
    }
    if (overwrites_a) put(a, i, j, value);
    put(d, i, j, scaled(value, d_scale.at(0)));
  }
  raise_to(d_greatest, greatest);
  raise_to(auxiliary_greatest, greatest_before);
}

template <class S>
TRANSOM_DEVICE void SumRows<S>::run() const {
  const int64_t member = first_member + blockIdx.y;
  for (int64_t i = grid_thread() / 32; i < rows; i += grid_threads() / 32) {
    S sum{};
    for (int64_t j = threadIdx.x % 32; j < columns; j += 32)
      sum += load<S>(from.type, from.member(member), from.place(i, j));
    sum = warp_reduce(sum);
    if (threadIdx.x % 32 == 0) store(to.type, to.member(member), i, sum);
  }
}

}  // namespace transom::cublas

TRANSOM_KERNEL_IN_FOUR_TYPES(transom::cublas::Epilogue);
TRANSOM_KERNEL(transom::cublas::Epilogue<int32_t>);
TRANSOM_KERNEL(transom::cublas::SumRows<float>);
TRANSOM_KERNEL(transom::cublas::SumRows<double>);
