// Matrix products in loops, whose operands the translator keeps in the hardware's layout. Each warp has
// matrices of its own, and runs with a partner in its wave, without one, and apart from it.
#include <mma.h>

#include "../check.h"

using namespace nvcuda::wmma;

// A is 16 by kDepth and B is kDepth by 24. Their elements are small whole numbers, so all sums are exact.
constexpr int kDepth = 64, kColumns = 24, kMaxWarps = 4;
__host__ __device__ int a_at(int warp, int row, int k) {
  return (row * 7 + k * k + warp * 5 + row * k) % 5 - 2;
}
__host__ __device__ int b_at(int warp, int k, int column) {
  return (column * column + k * 3 + warp + k / 5) % 7 - 3;
}

template <class T>
struct Factors {
  alignas(32) T a[16][kDepth];
  T b_by_row[kDepth][32];
  T b_by_column[32][kDepth];
};
using Result = float[16][kColumns];

template <class T>
__device__ Factors<T>& own_factors() {
  __shared__ Factors<T> all[kMaxWarps];
  const int warp = threadIdx.x / 32;
#pragma unroll 1
  for (int i = threadIdx.x % 32; i < 32 * kDepth; i += 32) {
    const int line = i / kDepth, k = i % kDepth;
    all[warp].a[line % 16][k] = T(a_at(warp, line % 16, k));
    all[warp].b_by_row[k][line] = all[warp].b_by_column[line][k] = T(b_at(warp, k, line));
  }
  __syncwarp();
  return all[warp];
}

// Element i of a fragment of sums, as mma lays them out side by side.
__device__ float& place_of(Result* out, int i) {
  return out[threadIdx.x / 32][threadIdx.x % 32 / 4 + i / 2 % 2 * 8][i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2];
}

// With `apart`, each warp has its own number of rounds, and the second has none. Its sums are then alive
// while the first warp multiplies.
template <class T, class Sum, class Layout, bool apart, int unrolled = 1>
__global__ void with_wmma(Result* out, int depth, int stride) {
  const Factors<T>& factors = own_factors<T>();
  fragment<accumulator, 16, 16, 16, Sum> sums;
  for (int i = 0; i < 8; ++i) sums.x[i] = Sum(place_of(out, i));
  if (apart) depth -= threadIdx.x / 32 == 1 ? depth : threadIdx.x / 32 * 16;
#pragma unroll unrolled
  for (int k = 0; k < depth; k += 16) {
    fragment<matrix_a, 16, 16, 16, T, row_major> a;
    fragment<matrix_b, 16, 16, 16, T, Layout> b;
    load_matrix_sync(a, &factors.a[0][k], stride);
    std::is_same_v<Layout, row_major> ? load_matrix_sync(b, factors.b_by_row[k], 32)
                                      : load_matrix_sync(b, &factors.b_by_column[0][k], stride);
    mma_sync(sums, a, b, sums);
  }
  for (int i = 0; i < 8; ++i) place_of(out, i) = float(sums.x[i]);
}

// More sums than a wave has registers. The compiler cannot tell that all are the same.
__global__ void with_many_sums(Result* out, int depth, int stride) {
  constexpr int kDown = 8, kAcross = 4;
  const Factors<half>& factors = own_factors<half>();
  fragment<accumulator, 16, 16, 16, float> sums[kDown * kAcross];
  for (auto& sum : sums) fill_fragment(sum, 0);
#pragma unroll 2
  for (int k = 0; k < depth; k += 16) {
    fragment<matrix_a, 16, 16, 16, half, row_major> a[kDown];
    fragment<matrix_b, 16, 16, 16, half, col_major> b[kAcross];
    for (int i = 0; i < kDown; ++i) load_matrix_sync(a[i], &factors.a[0][k + i * (stride - kDepth)], stride);
    for (int i = 0; i < kAcross; ++i)
      load_matrix_sync(b[i], &factors.b_by_column[0][k + i * (stride - kDepth)], stride);
#pragma unroll
    for (int i = 0; i < kDown * kAcross; ++i) mma_sync(sums[i], a[i % kDown], b[i / kDown], sums[i]);
  }
#pragma unroll
  for (int i = 0; i < 8 * kDown * kAcross; ++i)
    place_of(out, i % 8) += sums[i / 8].x[i % 8] / (kDown * kAcross);
}

// The usual checks of a tile against the matrix: before the loop, or in each of its rounds.
__constant__ int busy_warps;
template <bool leaves_early>
__global__ void with_bounds(Result* out, int depth, int stride) {
  const Factors<half>& factors = own_factors<half>();
  const bool is_inside = threadIdx.x / 32 < busy_warps;
  if (leaves_early && !is_inside) return;
  fragment<accumulator, 16, 16, 16, float> sums;
  for (int i = 0; i < 8; ++i) sums.x[i] = place_of(out, i);
#pragma unroll 3
  for (int k = 0; k < depth; k += 16) {
    if (!leaves_early) __syncthreads();
    if (!is_inside || k >= stride) continue;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    load_matrix_sync(a, &factors.a[0][k], stride);
    load_matrix_sync(b, &factors.b_by_column[0][k], stride);
    mma_sync(sums, a, b, sums);
  }
  for (int i = 0; i < 8; ++i) place_of(out, i) = sums.x[i];
}

__device__ unsigned shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void load_a(unsigned (&a)[4], const Factors<half>& factors, int k) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"(shared(&factors.a[threadIdx.x % 16][(k + threadIdx.x / 16 % 2 * 8) % kDepth]))
               : "memory");
}

__device__ void multiply(float* sums, const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Two steps along k, for each of two tiles.
__global__ void with_byte_mma(Result* out, int, int) {
  const Factors<signed char>& factors = own_factors<signed char>();
  const int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  const auto word = [&](const signed char* line, int k) {
    return reinterpret_cast<const int*>(line + k)[member];
  };
  int sums[8];
  for (int i = 0; i < 8; ++i) sums[i] = place_of(out, i);
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    const int k = step / 2 * 32;
    const signed char* column = factors.b_by_column[step % 2 * 8 + group];
    int* own = sums + step % 2 * 4;
    asm volatile(
        "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+r"(own[0]), "+r"(own[1]), "+r"(own[2]), "+r"(own[3])
        : "r"(word(factors.a[group], k)), "r"(word(factors.a[group + 8], k)),
          "r"(word(factors.a[group], k + 16)), "r"(word(factors.a[group + 8], k + 16)), "r"(word(column, k)),
          "r"(word(column, k + 16)));
  }
  for (int i = 0; i < 8; ++i) place_of(out, i) = sums[i];
}

enum class Twist { kNone, kScaling, kOverwriting, kLock };

// A is loaded a round ahead. B has three tiles: the first two come from unrelated addresses, and the last has
// no partner and is loaded by ordinary instructions.
template <Twist twist>
__global__ void with_mma(Result* out, int depth, int stride) {
  __shared__ int mutex;
  mutex = 0;
  Factors<half>& factors = own_factors<half>();
  __syncthreads();
  const int lane = threadIdx.x % 32;
  float sums[12];
  for (int i = 0; i < 12; ++i) sums[i] = place_of(out, i);
  unsigned a[4], b[4];
  load_a(a, factors, 0);
#pragma unroll 1
  for (int k = 0; k < depth; k += 16) {
    for (int x = 0; x < 2; ++x) {
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                   : "=r"(b[2 * x]), "=r"(b[2 * x + 1])
                   : "r"(shared(&factors.b_by_row[k + lane % 16][x * stride / 8]))
                   : "memory");
      if (twist == Twist::kOverwriting) factors.b_by_row[k + lane % 16][lane / 16] = 9;
    }
    if (twist == Twist::kLock) {
      while (atomicCAS(&mutex, 0, 1) != 0) {
      }
      atomicExch(&mutex, 0);
      __syncwarp();
    }
    const unsigned* last = reinterpret_cast<unsigned*>(&factors.b_by_column[16 + lane / 4][k + lane % 4 * 2]);
    multiply(sums, a, b[0], b[1]);
    if (twist == Twist::kScaling) sums[2] *= 2, sums[3] *= 2;
    multiply(sums + 4, a, b[2], b[3]);
    multiply(sums + 8, a, last[0], last[4]);
    load_a(a, factors, k + 16);
  }
  for (int i = 0; i < 12; ++i) place_of(out, i) = sums[i];
}

// Both factors are transposed as they load, from addresses with an XOR, here by zero. B's tiles come in
// either order.
template <bool by_columns>
__global__ void with_swizzles(Result* out, int depth, int stride) {
  alignas(16) __shared__ half a_by_k[kMaxWarps][kDepth][16];
  const Factors<half>& factors = own_factors<half>();
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, swizzle = (stride - kDepth) * lane;
  for (int i = lane; i < 16 * kDepth; i += 32) a_by_k[warp][i / 16][i % 16] = factors.a[i % 16][i / 16];
  __syncwarp();
  const auto load = [&](unsigned (&words)[4], const half* row, int column) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(shared(row + (column ^ swizzle)))
                 : "memory");
  };
  float sums[8];
  for (int i = 0; i < 8; ++i) sums[i] = place_of(out, i);
  const int low = lane / 8 % 2 * 8, high = lane / 16 * 8;
#pragma unroll 1
  for (int k = 0; k < depth; k += 16) {
    unsigned a[4], b[4];
    load(a, a_by_k[warp][k + high + lane % 8], low);
    load(b, factors.b_by_row[k + (by_columns ? high : low) + lane % 8], by_columns ? low : high);
    multiply(sums, a, b[0], b[by_columns ? 2 : 1]);
    multiply(sums + 4, a, b[by_columns ? 1 : 2], b[3]);
  }
  for (int i = 0; i < 8; ++i) place_of(out, i) = sums[i];
}

struct Expectation {
  int columns;
  bool is_apart = false;
  bool is_scaled = false;
  int busy_warps = kMaxWarps;
};

void run(const char* name, void (*kernel)(Result*, int, int), int warps, Expectation expectation) {
  constexpr int kCells = 16 * kColumns;
  const std::vector<float> initial = numbers<float>(warps * kCells, 100);
  float* out = upload(initial);
  kernel<<<1, 32 * warps>>>(reinterpret_cast<Result*>(out), kDepth, kDepth);
  const std::vector<float> got = download(out, initial.size());
  for (int cell = 0; cell < warps * kCells; ++cell) {
    const int warp = cell / kCells, row = cell / kColumns % 16, column = cell % kColumns;
    const int depth = !expectation.is_apart ? kDepth : warp == 1 ? 0 : kDepth - 16 * warp;
    float sum = initial[cell];
    for (int k = 0; k < depth && warp < expectation.busy_warps && column < expectation.columns; ++k) {
      sum += a_at(warp, row, k) * b_at(warp, k, column);
      if (expectation.is_scaled && k % 16 == 15 && row >= 8 && column < 8) sum *= 2;
    }
    if (got[cell] == sum) continue;
    std::printf("FAIL %s with %d warps: warp %d has %g at (%d, %d), not %g\n", name, warps, warp, got[cell],
                row, column, sum);
    std::exit(1);
  }
}

int main() {
  run("halves", with_wmma<half, float, row_major, false>, 4, {16});
  run("halves", with_wmma<half, float, row_major, false>, 3, {16});
  run("half sums", with_wmma<half, half, col_major, false>, 2, {16});
  run("bytes", with_wmma<signed char, int, row_major, false>, 2, {16});
  run("warps apart", with_wmma<half, float, col_major, true>, 4, {16, true});
  run("two steps", with_wmma<half, float, row_major, false, 2>, 2, {16});
  run("two steps", with_wmma<nv_bfloat16, float, col_major, false, 2>, 3, {16});
  run("two steps of bytes", with_byte_mma, 2, {16});
  run("many sums", with_many_sums, 1, {16});
  for (const int busy : {2, 3}) {
    OK(cudaMemcpyToSymbol(busy_warps, &busy, sizeof busy));
    run("bounds before", with_bounds<true>, 4, {16, false, false, busy});
    run("bounds within", with_bounds<false>, 4, {16, false, false, busy});
  }
  run("swizzles", with_swizzles<false>, 4, {16});
  run("swizzles by columns", with_swizzles<true>, 3, {16});
  run("swizzles by columns", with_swizzles<true>, 2, {16});
  run("mma", with_mma<Twist::kNone>, 4, {24});
  run("scaling", with_mma<Twist::kScaling>, 2, {24, false, true});
  run("overwriting", with_mma<Twist::kOverwriting>, 2, {24});
  run("a lock", with_mma<Twist::kLock>, 2, {24});
  return pass();
}
