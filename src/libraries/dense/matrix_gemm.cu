// GEMM on the matrix units. Both operands lie in shared memory with k along their lines, from where ldmatrix
// loads straight into the hardware's layout. mma's rows are c's columns, so that a thread's sums are
// neighbours in memory.
#include "libraries/dense/fragments.cuh"
#include "libraries/dense/kernels.h"

namespace transom::dense {

// kLines of an operand by kWords along k, on their way from global to shared memory.
template <class T, int kLines, int kWords>
class Stage {
 public:
  static constexpr int kPack = sizeof(Word<T>) / sizeof(T), kRun = sizeof(Quad) / sizeof(T);
  static constexpr int kPitch = kWords + kRun / kPack, kSharedWords = kLines * kPitch;

  // The operand's columns are the steps of k. Lines beyond its end repeat the last, and their sums are
  // dropped.
  TRANSOM_DEVICE Stage(const Matrix<T>& operand, int64_t first_line)
      : corner_(&operand(first_line, 0)),
        is_along_k_(operand.column_stride == 1),
        stride_(is_along_k_ ? operand.row_stride : operand.column_stride) {
    const int lines = smaller<int64_t>(operand.rows - first_line, kLines);
#pragma unroll
    for (int index = 0; index < kQuads; ++index) {
      const int along = smaller(line_along(index), lines - 1) * stride_ + step_along();
      const int across = smaller(line_across(index / kPack), lines - kRun) + step_across(index) * stride_;
      offsets_[index] = (is_along_k_ ? along : across) * sizeof(T);
    }
  }

  TRANSOM_DEVICE bool is_along_k() const { return is_along_k_; }

  // The first slab has what is left over from whole ones, and zeros.
  TRANSOM_DEVICE void fetch_first(int depth) {
#pragma unroll
    for (int index = 0; index < kQuads; ++index) {
      quads_[index] = 0;
      if (is_needed(index, is_along_k_) && (is_along_k_ ? step_along() : step_across(index)) < depth)
        quads_[index] = load(index);
    }
    advance(depth);
  }

  TRANSOM_DEVICE void fetch(bool is_surely_along_k) {
#pragma unroll
    for (int index = 0; index < kQuads; ++index) {
      if (is_needed(index, is_surely_along_k || is_along_k_)) quads_[index] = load(index);
    }
    advance(kWords * kPack);
  }

  // `place` gives a line's place in shared memory.
  template <class Place>
  TRANSOM_DEVICE void put(Word<T>* shared, Place place, bool is_surely_along_k) const {
    if (is_surely_along_k || is_along_k_) {
#pragma unroll
      for (int index = 0; index < kQuads; ++index) {
        if (is_needed(index, true))
          *reinterpret_cast<Quad*>(shared + place(line_along(index)) * kPitch + step_along() / kPack) =
              quads_[index];
      }
      return;
    }
#pragma unroll
    for (int pass = 0; pass < kPasses; ++pass) {
      if (!is_across(pass)) break;
#pragma unroll
      for (int line = 0; line < kRun; ++line)
        shared[place(line_across(pass) + line) * kPitch + threadIdx.x % kWords] = transposed(pass, line);
    }
  }

 private:
  // Along k, a thread has 16 bytes of some lines. Across k, it has one word of 16 bytes' worth of lines in
  // each pass.
  static constexpr int kPerLine = kWords * kPack / kRun, kAlong = kLines * kPerLine;
  static constexpr int kAcross = kLines / kRun * kWords, kPasses = (kAcross - 1) / kBlockSize + 1;
  static constexpr int kQuads = larger<int>((kAlong - 1) / kBlockSize + 1, kPack* kPasses);

  // Threads that are left over do what others do, which is cheaper than a branch.
  TRANSOM_DEVICE static int line_along(int index) {
    const unsigned left = larger<int>(kAlong - index * kBlockSize, kPerLine);
    return (index * kBlockSize + (left < kBlockSize ? threadIdx.x % left : threadIdx.x)) / kPerLine;
  }
  TRANSOM_DEVICE static int step_along() { return threadIdx.x % kPerLine * kRun; }
  TRANSOM_DEVICE static bool is_across(int pass) {
    return pass * kBlockSize + threadIdx.x % kBlockSize < kAcross;
  }
  TRANSOM_DEVICE static int line_across(int pass) {
    return (pass * kBlockSize + threadIdx.x) / kWords * kRun;
  }
  TRANSOM_DEVICE static int step_across(int index) { return threadIdx.x % kWords * kPack + index % kPack; }

  // By any thread.
  TRANSOM_DEVICE static bool is_needed(int index, bool is_along_k) {
    return is_along_k ? index * kBlockSize < kAlong : index / kPack * kBlockSize < kAcross;
  }

  TRANSOM_DEVICE void advance(int depth) { corner_ += int64_t{depth} * (is_along_k_ ? 1 : stride_); }

  TRANSOM_DEVICE Quad load(int index) const {
    __builtin_assume(offsets_[index] < 1U << 31);
    using Global = const Quad __attribute__((address_space(1)));
    return *(Global*)(reinterpret_cast<const char*>(corner_) + offsets_[index]);
  }

  TRANSOM_DEVICE Word<T> transposed(int pass, int line) const {
    const auto word = [&](int step) { return quads_[pass * kPack + step][line / kPack]; };
    if constexpr (sizeof(T) == 8) {
      return __builtin_bit_cast(double __attribute__((ext_vector_type(2))), quads_[pass])[line];
    } else if constexpr (kPack == 1) {
      return word(0);
    } else if constexpr (kPack == 2) {
      return __nvvm_prmt(word(0), word(1), line % 2 == 0 ? 0x5410 : 0x7632);
    } else {
      const int bytes = line % 4 < 2 ? 0x5140 : 0x7362;
      return __nvvm_prmt(__nvvm_prmt(word(0), word(1), bytes), __nvvm_prmt(word(2), word(3), bytes),
                         line % 2 == 0 ? 0x5410 : 0x7632);
    }
  }

  const T* corner_;
  const bool is_along_k_;
  const int stride_;
  uint32_t offsets_[kQuads];
  Quad quads_[kQuads];
};

// What a thread stores at once. With more, its neighbours' bytes would not follow its own.
template <class T>
struct Run {
  static constexpr int kLength = sizeof(T) == 8 ? 2 : 4;
  alignas(kLength * sizeof(T)) T values[kLength];
};

template <class In, class Out, int kRows, int kColumns>
TRANSOM_DEVICE void MatrixGemm<In, Out, kRows, kColumns>::run() const {
  using S = std::conditional_t<std::is_same_v<In, int8_t>, int32_t, Sum<Out>>;
  using W = Word<In>;
  // In the smaller tiles, the warps share out k as well.
  constexpr int kWarpRows = kRows == 2 * kColumns && kColumns > 16 ? kRows / 4 : kRows / 2,
                kWarpColumns = smaller(kColumns, 32);
  constexpr int kDown = kRows / kWarpRows, kAcross = kColumns / kWarpColumns, kParts = 8 / (kDown * kAcross);
  constexpr int kBlocks = kWarpRows / 8, kFragments = kWarpColumns / 16;
  // Deeper tiles of doubles would leave a compute unit too few blocks.
  constexpr int kPartWords = sizeof(W) == 8 && kParts == 1 ? 8 : 16, kWords = kPartWords * kParts;
  using StageA = Stage<In, kRows, kWords>;
  using StageB = Stage<In, kColumns, kWords>;
  constexpr int kPitch = StageA::kPitch;
  TRANSOM_SHARED Quad shared[(StageA::kSharedWords + StageB::kSharedWords) * sizeof(W) / sizeof(Quad)];
  auto* const shared_a = reinterpret_cast<W*>(shared);
  auto* const shared_b = shared_a + StageA::kSharedWords;

  const int64_t member = first_member + blockIdx.y;
  const auto row_tiles = static_cast<unsigned>((c.rows + kRows - 1) / kRows);
  const int64_t top = int64_t{blockIdx.x % row_tiles} * kRows,
                left = int64_t{blockIdx.x / row_tiles} * kColumns;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  // The two warps of an Instinct's wave then load their rows only once.
  const int first_row = warp / kAcross % kDown * kWarpRows, first_column = warp % kAcross * kWarpColumns;
  const int part = kParts == 1 ? 0 : warp / (kDown * kAcross);
  const auto of_product = alpha.get(), of_c = beta.get();
  // mma gives each of four threads two lines in every eight. For a run of four, they are dealt out.
  constexpr int kRun = Run<Out>::kLength;
  const auto dealt = [](unsigned row) {
    return kRun == 2 ? row : row / 16 * 16 + row / 2 % 2 * 8 + row / 4 % 4 * 2 + row % 2;
  };

  S sums[kFragments][kBlocks][4] = {};
  StageA stage_a(a.member(member), top);
  StageB stage_b(b.member(member).transposed(), left);
  const int own = lane_offset<W>(kPitch) + part * kPartWords;
  constexpr unsigned kDepth = kWords * StageA::kPack;
  const unsigned depth = of_product != 0 ? a.columns : 0;
  unsigned slabs_left = depth == 0 ? 0 : (depth - 1) / kDepth;
  stage_a.fetch_first(depth - slabs_left * kDepth);
  stage_b.fetch_first(depth - slabs_left * kDepth);
  const auto put = [&](bool are_along_k) __attribute__((always_inline)) {
    stage_a.put(shared_a, dealt, are_along_k);
    stage_b.put(shared_b, [](int column) { return column; }, are_along_k);
    __syncthreads();
  };
  const auto multiply = [&]() __attribute__((always_inline)) {
#pragma unroll
    for (int word = 0; word < kPartWords; word += 8) {
      Fragment<W> columns[kFragments], rows[kBlocks / 2];
#pragma unroll
      for (int j = 0; j < kFragments; ++j)
        columns[j] = load_fragment(shared_b + own + first_column * kPitch + (16 * j * kPitch + word), kPitch);
#pragma unroll
      for (int i = 0; i < kBlocks / 2; ++i)
        rows[i] = load_fragment(shared_a + own + first_row * kPitch + (16 * i * kPitch + word), kPitch);
#pragma unroll
      for (int i = 0; i < kBlocks / 2; ++i) {
#pragma unroll
        for (int j = 0; j < kFragments; ++j) {
          multiply_fragments<In>(sums[j][2 * i], columns[j], rows[i].x, rows[i].z);
          multiply_fragments<In>(sums[j][2 * i + 1], columns[j], rows[i].y, rows[i].w);
        }
      }
    }
    __syncthreads();
  };
  const auto step = [&](bool are_along_k) __attribute__((always_inline)) {
    put(are_along_k);
    stage_a.fetch(are_along_k);
    stage_b.fetch(are_along_k);
    multiply();
  };
  // Inference lays out both operands so. Narrow products are quick enough for the branches to show.
  if (sizeof(In) <= 2 && stage_a.is_along_k() && stage_b.is_along_k()) {
    for (unsigned pairs = slabs_left / 2; pairs != 0; --pairs) step(true), step(true);
    slabs_left %= 2;
  }
  for (; slabs_left > 0; --slabs_left) step(false);
  put(false);
  multiply();

  if constexpr (kParts > 1) {
    constexpr int kOwners = kBlockSize / kParts, kOthers = kBlockSize - kOwners,
                  kSums = kFragments * kBlocks * 4;
    static_assert(sizeof sums * kOthers <= sizeof shared);
    auto* const parts = reinterpret_cast<S*>(shared) + threadIdx.x;
    const auto sum = [&](int index) -> S& {
      return sums[index / 4 / kBlocks][index / 4 % kBlocks][index % 4];
    };
    if (part != 0) {
#pragma unroll
      for (int index = 0; index < kSums; ++index) parts[index * kOthers - kOwners] = sum(index);
    }
    __syncthreads();
    if (part != 0) return;
#pragma unroll
    for (int index = 0; index < kSums; ++index) {
#pragma unroll
      for (int other = 0; other < kOthers; other += kOwners) sum(index) += parts[index * kOthers + other];
    }
  }

  const int64_t row = top + first_row + lane % 4 * kRun, column = left + first_column + lane / 4;
  const int height = smaller<int64_t>(c.rows - row, kRows),
            width = smaller<int64_t>(c.columns - column, kColumns);
  Out* const corner = c.member(member).data + row + column * c.column_stride;
#pragma unroll
  for (int j = 0; j < 2 * kFragments; ++j) {
#pragma unroll
    for (int down = 0; down < kWarpRows; down += 4 * kRun) {
      if (8 * j >= width || down >= height) continue;
      auto& place = *reinterpret_cast<Run<Out>*>(corner + 8 * j * c.column_stride + down);
      Run<Out> run{};
      if (of_c != 0) run = place;
#pragma unroll
      for (int index = 0; index < kRun; ++index) {
        const Sum<Out> sum = sums[j / 2][down / 8 + index / 2][j % 2 * 2 + index % 2];
        run.values[index] = Out(of_product * sum + of_c * Sum<Out>(run.values[index]));
      }
      place = run;
    }
  }
}

}  // namespace transom::dense

using namespace transom::dense;
#define TRANSOM_MATRIX_GEMM(In, Out)             \
  TRANSOM_KERNEL(MatrixGemm<In, Out, 160, 128>); \
  TRANSOM_KERNEL(MatrixGemm<In, Out, 128, 128>); \
  TRANSOM_KERNEL(MatrixGemm<In, Out, 128, 64>);  \
  TRANSOM_KERNEL(MatrixGemm<In, Out, 64, 64>);   \
  TRANSOM_KERNEL(MatrixGemm<In, Out, 32, 16>)
TRANSOM_MATRIX_GEMM(Half, Half);
TRANSOM_MATRIX_GEMM(Half, float);
TRANSOM_MATRIX_GEMM(Bfloat16, Bfloat16);
TRANSOM_MATRIX_GEMM(Bfloat16, float);
TRANSOM_MATRIX_GEMM(int8_t, int32_t);
TRANSOM_MATRIX_GEMM(int8_t, float);
TRANSOM_MATRIX_GEMM(float, float);
TRANSOM_MATRIX_GEMM(double, double);
TRANSOM_MATRIX_GEMM(E4m3ByE4m3, float);
TRANSOM_MATRIX_GEMM(E4m3ByE5m2, float);
TRANSOM_MATRIX_GEMM(E5m2ByE4m3, float);
