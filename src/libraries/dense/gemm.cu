// A block walks along k. At each step it puts a slab of each operand into shared memory, and fetches the
// next into registers while it multiplies.
#include "libraries/common/device.cuh"
#include "libraries/dense/kernels.h"

namespace transom::dense {

template <class T, int kCount>
struct alignas(16) Run {
  T values[kCount];
};

// kTile rows of an operand by kDepth steps of k: 16 bytes for each thread, contiguous in memory.
template <class T, int kTile>
class Slab {
 public:
  static constexpr int kRun = 16 / sizeof(T), kDepth = kBlockSize * kRun / kTile;

  // The operand's columns are the steps of k.
  TRANSOM_DEVICE Slab(const Matrix<T>& operand, int64_t first_row)
      : along_k_(operand.column_stride == 1), conjugated_(operand.conjugated) {
    row_ = along_k_ ? threadIdx.x / (kDepth / kRun) : threadIdx.x % (kTile / kRun) * kRun;
    k_ = along_k_ ? threadIdx.x % (kDepth / kRun) * kRun : threadIdx.x / (kTile / kRun);
    next_ = &operand(first_row + row_, k_);
    step_ = kDepth * operand.column_stride;
    spacing_ = along_k_ ? 1 : operand.row_stride;
    rows_left_ = smaller<int64_t>(operand.rows - first_row - row_, kRun);
    // A step keeps the alignment, since kDepth is a multiple of kRun.
    whole_runs_ = spacing_ == 1 && reinterpret_cast<uintptr_t>(next_) % 16 == 0;
  }

  // What lies outside the operand reads as zero.
  TRANSOM_DEVICE void fetch(int64_t depth_left) {
    const int steps = static_cast<int>(smaller<int64_t>(depth_left, kDepth)) - k_;
    const int inside = steps <= 0 || rows_left_ <= 0 ? 0 : along_k_ ? steps : rows_left_;
    run_ = {};
    if (whole_runs_ && inside >= kRun) {
      run_ = *reinterpret_cast<const Run<T, kRun>*>(next_);
    } else if (inside > 0) {
#pragma unroll
      for (int index = 0; index < kRun; ++index) {
        if (index < inside) run_.values[index] = next_[index * spacing_];
      }
    }
    next_ += step_;
  }

  template <int kRowPitch, int kStepPitch>
  TRANSOM_DEVICE void put(T* shared) const {
    T* first = shared + row_ * kRowPitch + k_ * kStepPitch;
    const int pitch = along_k_ ? kStepPitch : kRowPitch;
    if (!kIsComplex<T> && pitch == 1) {
      *reinterpret_cast<Run<T, kRun>*>(first) = run_;
      return;
    }
#pragma unroll
    for (int index = 0; index < kRun; ++index)
      first[index * pitch] = conjugated_ ? conj(run_.values[index]) : run_.values[index];
  }

 private:
  Run<T, kRun> run_;
  const T* next_;
  int64_t step_, spacing_;
  int row_, k_, rows_left_;
  bool along_k_, conjugated_, whole_runs_;
};

// On the vector units. The threads form a square of 16, and each holds squares of 4 that lie 64 apart.
template <class In, class S, int kTile>
struct VectorSums {
  static constexpr int kDepth = Slab<In, kTile>::kDepth, kSide = kTile / 16, kCount = kSide * kSide;
  static constexpr int kRowPitch = 1, kStepPitch = kTile + 16 / sizeof(In), kShared = kDepth * kStepPitch;
  S sums[kCount] = {};

  TRANSOM_DEVICE static int position(int thread, int index) {
    return index / 4 * 64 + thread * 4 + index % 4;
  }
  TRANSOM_DEVICE static int row(int index) { return position(threadIdx.x % 16, index % kSide); }
  TRANSOM_DEVICE static int column(int index) { return position(threadIdx.x / 16, index / kSide); }

  TRANSOM_DEVICE void add(const In* a, const In* b) {
#pragma unroll 4
    for (int k = 0; k < kDepth; ++k) {
#pragma unroll
      for (int index = 0; index < kCount; ++index)
        multiply_add(sums[index], S(a[k * kStepPitch + row(index)]), S(b[k * kStepPitch + column(index)]));
    }
  }

  TRANSOM_DEVICE static void multiply_add(S& sum, S a, S b) {
    if constexpr (kIsComplex<S>) {
      sum = {sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
    } else {
      sum += a * b;
    }
  }
};

// On the matrix units, for 16-bit floats. A warp holds 16 rows by 32 columns, as four of mma's fragments.
template <class In>
struct MatrixSums {
  static constexpr int kDepth = Slab<In, 64>::kDepth, kCount = 16;
  static constexpr int kRowPitch = kDepth + 8, kStepPitch = 1, kShared = 64 * kRowPitch;
  float sums[kCount] = {};

  TRANSOM_DEVICE static int row(int index) {
    return threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4 + index % 4 / 2 * 8;
  }
  TRANSOM_DEVICE static int column(int index) {
    return threadIdx.x / 128 * 32 + index / 4 * 8 + threadIdx.x % 4 * 2 + index % 2;
  }

  TRANSOM_DEVICE void add(const In* a, const In* b) {
#pragma unroll
    for (int k = 0; k < kDepth; k += 16) {
      const auto pair = [&](const In* slab, int row, int half) {
        return *reinterpret_cast<const uint32_t*>(slab + row * kRowPitch + k + half * 8 +
                                                  threadIdx.x % 4 * 2);
      };
#pragma unroll
      for (int fragment = 0; fragment < 4; ++fragment) {
        float* d = sums + fragment * 4;
        const int n = threadIdx.x / 128 * 32 + fragment * 8 + threadIdx.x % 32 / 4;
#define TRANSOM_MMA(type)                                                                   \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                       \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"       \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                             \
               : "r"(pair(a, row(0), 0)), "r"(pair(a, row(2), 0)), "r"(pair(a, row(0), 1)), \
                 "r"(pair(a, row(2), 1)), "r"(pair(b, n, 0)), "r"(pair(b, n, 1)))
        if constexpr (std::is_same_v<In, Half>) {
          TRANSOM_MMA("f16");
        } else {
          TRANSOM_MMA("bf16");
        }
      }
    }
  }
};

template <class In, class Out, int kTile>
TRANSOM_DEVICE void Gemm<In, Out, kTile>::run() const {
  using S = Sum<Out>;
  using Sums = std::conditional_t<sizeof(In) == 2, MatrixSums<In>, VectorSums<In, S, kTile>>;
  TRANSOM_SHARED Run<In, Sums::kShared> shared_a, shared_b;
  const int64_t member = first_member + blockIdx.y;
  const auto row_tiles = static_cast<unsigned>((c.rows + kTile - 1) / kTile);
  const int64_t top = int64_t{blockIdx.x % row_tiles} * kTile, left = int64_t{blockIdx.x / row_tiles} * kTile;
  if (top - (left + kTile) >= c.below || left - (top + kTile) >= c.above) return;
  const int height = smaller<int64_t>(c.rows - top, kTile), width = smaller<int64_t>(c.columns - left, kTile);
  const S of_product = alpha.get(), of_c = beta.get();

  Sums sums;
  if (of_product != S{} && a.columns > 0) {
    Slab<In, kTile> slab_a(a.member(member), top), slab_b(b.member(member).transposed(), left);
    // Whole warps with no columns, as in a narrow product, only help to fetch.
    const bool needed = __nvvm_vote_any_sync(~0u, Sums::column(0) < width);
    for (int64_t depth_left = a.columns;; depth_left -= Sums::kDepth) {
      slab_a.fetch(depth_left);
      slab_b.fetch(depth_left);
      if (depth_left != a.columns && needed) sums.add(shared_a.values, shared_b.values);
      if (depth_left <= 0) break;
      __syncthreads();
      slab_a.template put<Sums::kRowPitch, Sums::kStepPitch>(shared_a.values);
      slab_b.template put<Sums::kRowPitch, Sums::kStepPitch>(shared_b.values);
      __syncthreads();
    }
  }

  Out* const corner = &c.member(member)(top, left);
  const auto within_tile = [](int64_t diagonal) -> int {
    return larger<int64_t>(-kTile, smaller<int64_t>(diagonal, kTile));
  };
  const int lowest = within_tile(c.below - (top - left)), highest = within_tile(-c.above - (top - left));
#pragma unroll
  for (int index = 0; index < Sums::kCount; ++index) {
    const int i = Sums::row(index), j = Sums::column(index);
    if (i >= height || j >= width || i - j > lowest || i - j < highest) continue;
    Out& element = corner[i * c.row_stride + j * c.column_stride];
    S value = of_product * sums.sums[index];
    if (of_c != S{}) value += of_c * S(element);
    if (kIsComplex<S> && c.mirror == Mirror::kHermitian && top + i == left + j) value = real(value);
    element = Out(value);
  }
}

}  // namespace transom::dense

using namespace transom::dense;
TRANSOM_KERNEL(Gemm<float, float, 64>);
TRANSOM_KERNEL(Gemm<float, float, 128>);
TRANSOM_KERNEL(Gemm<double, double, 64>);
TRANSOM_KERNEL(Gemm<Complex<float>, Complex<float>, 64>);
TRANSOM_KERNEL(Gemm<Complex<double>, Complex<double>, 64>);
TRANSOM_KERNEL(Gemm<Half, Half, 64>);
TRANSOM_KERNEL(Gemm<Half, float, 64>);
TRANSOM_KERNEL(Gemm<Bfloat16, Bfloat16, 64>);
TRANSOM_KERNEL(Gemm<Bfloat16, float, 64>);
TRANSOM_KERNEL(Gemm<int8_t, int32_t, 64>);
TRANSOM_KERNEL(Gemm<int8_t, float, 64>);
