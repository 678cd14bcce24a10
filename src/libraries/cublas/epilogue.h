// cuBLASLt's own kernels, which work element by element on matrices of any type and order.
#pragma once
#include "libraries/common/elements.h"
#include "libraries/dense/matrix.h"

namespace transom::cublas {

using namespace dense;

// As cublasLtOrder_t numbers them. The last three have tiles of 32 columns.
enum class Order : uint8_t { kColumns, kRows, kTiles, kTuringTiles, kAmpereTiles };

// One without data is left out.
struct Operand {
  const void* data = nullptr;
  Element type{};
  int64_t leading = 0, batch_stride = 0;
  Order order = Order::kColumns;
  bool is_pointer_array = false, is_transposed = false, is_conjugated = false;

  constexpr explicit operator bool() const { return data != nullptr; }

  constexpr void* member(int64_t index) const {
    if (is_pointer_array) return static_cast<void* const*>(data)[index];
    return static_cast<char*>(const_cast<void*>(data)) + index * batch_stride * size_of(type);
  }

  constexpr int64_t place(int64_t row, int64_t column) const {
    const int64_t i = is_transposed ? column : row, j = is_transposed ? row : column;
    if (order <= Order::kRows) return order == Order::kRows ? i * leading + j : i + j * leading;
    const int64_t tiles = j / 32 * leading, x = j % 32;
    if (order == Order::kTiles) return tiles + i * 32 + x;
    if (order == Order::kTuringTiles)
      return tiles + (i / 8 * 8 + i % 2 * 4 + x / 8) * 32 + (x % 8 / 4 * 4 + i % 8 / 2) * 4 + x % 4;
    return tiles + (i / 32 * 32 + (i % 8 / 2 * 4 + i % 32 / 8) * 2 + i % 2) * 32 + x;
  }
};

// A factor in device memory: one for the whole matrix if `step` is 0, and otherwise one for each line.
struct Scale {
  const float* values = nullptr;
  int step = 0;

  constexpr float at(int64_t line) const { return values == nullptr ? 1 : values[line * step]; }
};

enum class Activation { kNone, kRelu, kGelu, kReluGradient, kGeluGradient };

// d = activation(alpha a + beta c + bias), with arithmetic in S. A term whose factor is zero is not read.
template <class S>
struct Epilogue {
  int64_t rows, columns;
  Factor<S> alpha{1}, beta{0};
  Operand a, c, d;
  Operand row_alphas, row_betas, bias;
  Activation activation = Activation::kNone;
  // What the activation got, or for ReLU, a bit that says whether that was positive. A gradient reads it.
  Operand auxiliary;
  Scale row_scale, column_scale, c_scale, d_scale, auxiliary_scale;
  // Of the magnitudes before they are scaled. They must start at zero.
  float *d_greatest = nullptr, *auxiliary_greatest = nullptr;
  bool overwrites_a = false;  // With the result, before it is rounded.
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

// A warp adds up each row of `from`.
template <class S>
struct SumRows {
  int64_t rows, columns;
  Operand from, to;
  int64_t first_member = 0;
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cublas
