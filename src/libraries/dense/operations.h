// Linear algebra on views, in stream order. The arguments have been checked.
#pragma once
#include "libraries/common/launch.h"
#include "libraries/dense/kernels.h"
#include "support/arithmetic.h"

namespace transom::dense {

template <class Kernel>
void launch_batch(CUstream stream, Shape shape, int64_t count, Kernel kernel) {
  constexpr int64_t kMaxAtOnce = 65535;
  for (; kernel.first_member < count; kernel.first_member += kMaxAtOnce) {
    shape.grid.y = smaller(count - kernel.first_member, kMaxAtOnce);
    launch(stream, shape, kernel);
  }
}

// Blocks with whole warps, enough for `items` each if the limit allows.
inline Shape blocks(int64_t count, int64_t items) {
  require(count <= INT32_MAX, "the matrix is too large for one launch", CUDA_ERROR_NOT_SUPPORTED);
  const uint64_t threads = smaller<uint64_t>(align_up(larger<int64_t>(items, 1), 32), kBlockSize);
  return {{static_cast<unsigned>(count)}, {static_cast<unsigned>(threads)}};
}

// A batch of matrices for intermediate results.
template <class T>
struct Temporary : Matrix<T> {
  Temporary(CUstream stream, int64_t rows, int64_t columns, int64_t count = 1)
      : Matrix<T>{nullptr, rows, columns, 1, rows, 0, count, rows * columns},
        memory(stream, saturating_product(saturating_product(rows, columns), count * sizeof(T))) {
    this->data = memory.as<T>();
  }
  Scratch memory;
};

template <class T>
void combine(CUstream stream, Factor<T> alpha, const Matrix<T>& a, Factor<T> beta, const Matrix<T>& b,
             const Matrix<T>& c) {
  if (!c.empty()) launch_batch(stream, cover(c.rows * c.columns), c.count, Combine<T>{alpha, beta, a, b, c});
}

template <class T>
void assign(CUstream stream, const Matrix<T>& to, const Matrix<T>& from, Factor<T> factor = {1}) {
  combine<T>(stream, factor, from, {0}, from, to);
}

template <class T>
void multiply(CUstream stream, Factor<T> alpha, const Matrix<T>& a, const Matrix<T>& b, Factor<T> beta,
              const Matrix<T>& c) {
  if (c.empty()) return;
  const int lanes = a.columns >= 32 && (a.column_stride == 1 || c.rows < 32) ? 32 : 1;
  launch_batch(stream, cover(c.rows * c.columns * lanes), c.count, Multiply<T>{alpha, beta, a, b, c, lanes});
}

// Whether it can be accessed in aligned runs of `run` elements, with offsets of 31 bits within a tile. The
// GPUs also take a run that is not aligned, as one of an array of pointers could be.
template <class T>
bool lies_in_runs(const Matrix<T>& matrix, int64_t run) {
  constexpr int64_t kLongestStride = (1 << 22) / larger<int64_t>(sizeof(T), 2);
  const Matrix<T> m = matrix.column_stride == 1 ? matrix.transposed() : matrix;
  return m.row_stride == 1 && m.column_stride > 1 && m.column_stride <= kLongestStride &&
         (m.rows | m.column_stride | m.offset | m.batch_stride) % run == 0 &&
         reinterpret_cast<uintptr_t>(m.data) % (run * sizeof(T)) == 0;
}

// The GPUs whose doubles are fast have matrix units for those, and for floats.
inline bool has_wide_matrix_units() {
  return device_attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO) <= 2;
}

// Returns false unless the operands suit. Small tiles spread better over the GPU, but move more data.
template <class In, class Out>
bool gemm_on_matrix_units(CUstream stream, Factor<Sum<Out>> alpha, const Matrix<In>& a, const Matrix<In>& b,
                          Factor<Sum<Out>> beta, const Matrix<Out>& c) {
  if (a.columns <= 0 || a.columns > INT32_MAX || !lies_in_runs(a, 16 / sizeof(In)) ||
      !lies_in_runs(b, 16 / sizeof(In)) || c.row_stride != 1 || !lies_in_runs(c, 4) ||
      smaller(c.below, c.above) != kUnlimited)
    return false;
  const int64_t multiprocessors = device_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  const auto tiles = [&](int rows, int columns) {
    return divide_up(c.rows, rows) * divide_up(c.columns, columns);
  };
  // In products. Those of wide elements are slow.
  constexpr int kLineCost = sizeof(In) <= 2 ? 48 : 16;
  const auto cost = [&](int rows, int columns) {
    return divide_up(tiles(rows, columns) * c.count, multiprocessors) *
           (rows * columns + kLineCost * (rows + columns));
  };
  const auto launch_with = [&]<int kRows, int kColumns>() {
    launch_batch(stream, blocks(tiles(kRows, kColumns), kBlockSize), c.count,
                 MatrixGemm<In, Out, kRows, kColumns>{alpha, beta, a, b, c});
  };
  // One such block keeps an Instinct's compute unit busy, but not a Radeon's.
  const auto tallest = has_wide_matrix_units() ? cost(160, 128) : cost(128, 128);
  const auto least = std::min({tallest, cost(128, 128), cost(128, 64), cost(64, 64), cost(32, 16)});
  if (cost(128, 128) == least) {
    launch_with.template operator()<128, 128>();
  } else if (tallest == least) {
    launch_with.template operator()<160, 128>();
  } else if (cost(128, 64) == least) {
    launch_with.template operator()<128, 64>();
  } else if (cost(64, 64) == least) {
    launch_with.template operator()<64, 64>();
  } else {
    launch_with.template operator()<32, 16>();
  }
  return true;
}

// The same as multiply(), much faster, for a and b without structure.
template <class In, class Out>
void gemm(CUstream stream, Factor<Sum<Out>> alpha, const Matrix<In>& a, const Matrix<In>& b,
          Factor<Sum<Out>> beta, const Matrix<Out>& c) {
  if (c.empty()) return;
  if constexpr (!kIsComplex<In>) {
    if ((sizeof(In) <= 2 || has_wide_matrix_units()) && gemm_on_matrix_units(stream, alpha, a, b, beta, c))
      return;
  }
  const auto tiles = [&](int side) { return divide_up(c.rows, side) * divide_up(c.columns, side); };
  if constexpr (std::is_same_v<In, float>) {
    // Large tiles halve the traffic, but there must be enough of them to fill the GPU.
    if (smaller(c.rows, c.columns) > 64 && tiles(128) * c.count >= 64) {
      const Gemm<In, Out, 128> kernel{alpha, beta, a, b, c};
      return launch_batch(stream, blocks(tiles(128), kBlockSize), c.count, kernel);
    }
  }
  launch_batch(stream, blocks(tiles(64), kBlockSize), c.count, Gemm<In, Out, 64>{alpha, beta, a, b, c});
}

// Factorisations and solvers work on panels of this width, and leave the rest to gemm().
inline constexpr int64_t kPanel = 64;

// b = inverse(a) b for a triangular a.
template <class T>
void solve_triangle(CUstream stream, const Matrix<T>& a, const Matrix<T>& b) {
  if (b.empty()) return;
  const int64_t n = a.rows;
  if (n <= kPanel || a.packed() || larger(a.below, a.above) != kUnlimited)
    return launch_batch(stream, blocks(b.columns, n), b.count, Substitute<T>{a, b});
  const int64_t half = n / 2, first = a.above == 0 ? 0 : n - half, rest = a.above == 0 ? half : 0;
  const Matrix<T> solved = b.block(first, 0, half, b.columns), others = b.block(rest, 0, n - half, b.columns);
  solve_triangle(stream, a.block(first, first, half, half), solved);
  gemm(stream, {-1}, a.block(rest, first, n - half, half), solved, {1}, others);
  solve_triangle(stream, a.block(rest, rest, n - half, n - half), others);
}

// As LAPACK's getrf. Without pivots, no rows are exchanged.
template <class T>
void factor_lu(CUstream stream, const Matrix<T>& a, Pivots pivots, int* info) {
  const int64_t steps = smaller(a.rows, a.columns);
  for (int64_t first = 0; first == 0 || first < steps; first += kPanel) {
    const int64_t end = smaller(first + kPanel, steps), width = end - first;
    launch_batch(stream, blocks(1, a.rows), a.count, LuPanel<T>{a, first, end, pivots, info});
    const Matrix<T> right = a.block(first, end, width, a.columns - end);
    solve_triangle(stream, a.block(first, first, width, width).lower().unit(), right);
    gemm(stream, {-1}, a.block(end, first, a.rows - end, width), right, {1},
         a.block(end, end, a.rows - end, a.columns - end));
  }
}

// As LAPACK's getrs. If `transposed`, so is `factors`.
template <class T>
void solve_lu(CUstream stream, const Matrix<T>& factors, bool transposed, Pivots pivots, const Matrix<T>& b) {
  const auto exchange = [&] {
    if (pivots.data != nullptr)
      launch_batch(stream, cover(b.columns), b.count, ExchangeRows<T>{b, pivots, transposed});
  };
  if (!transposed) exchange();
  solve_triangle(stream, factors.lower().unit(!transposed), b);
  solve_triangle(stream, factors.upper().unit(transposed), b);
  if (transposed) exchange();
}

template <class T>
void reflect(CUstream stream, const Matrix<T>& reflectors, const Matrix<T>& tau, bool adjoint,
             const Matrix<T>& c) {
  if (!c.empty())
    launch_batch(stream, blocks(c.columns, c.rows), c.count, Reflect<T>{reflectors, tau, c, adjoint});
}

// Householder QR of a batch. `tau` is a column for each member.
template <class T>
void factor_qr(CUstream stream, const Matrix<T>& a, const Matrix<T>& tau) {
  for (int64_t j = 0; j < smaller(a.rows, a.columns); ++j) {
    launch_batch(stream, blocks(1, a.rows - j), a.count, MakeReflector<T>{a, tau, j});
    reflect(stream, a.block(j, j, a.rows - j, 1), tau.block(j, 0, 1, 1), true,
            a.block(j, j + 1, a.rows - j, a.columns - j - 1));
  }
}

}  // namespace transom::dense
