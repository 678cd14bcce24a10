// Code that LLVM would get right only on paper. The emulator's precautions stop a kernel that hardware may
// get wrong.
#include <mma.h>

#include <utility>

#include "../check.h"

constexpr int kThreads = 128;
using Wide = unsigned long long;

// Among so many sizes, some count comes to lie in the last register.
template <int kCounts>
__host__ __device__ Wide shifted(Wide value, const unsigned* counts) {
  unsigned own[kCounts];
  for (int i = 0; i < kCounts; ++i) own[i] = counts[i * kThreads] % 64;
  for (int i = 0; i < kCounts; ++i) value = ~value << own[i] ^ value;
  for (int i = 0; i < kCounts; ++i) value = ~value >> own[i];
  return value;
}

template <int kCounts>
__global__ void shift(Wide* values, const unsigned* counts) {
  values[threadIdx.x] = shifted<kCounts>(values[threadIdx.x], counts + threadIdx.x);
}

template <int kCounts>
void check_shift() {
  const auto counts = numbers<unsigned>(kThreads * kCounts, 8);
  auto want = numbers<Wide>(kThreads, 1 << 24);
  Wide* values = upload(want);
  shift<kCounts><<<1, kThreads>>>(values, upload(counts));
  for (int thread = 0; thread < kThreads; ++thread)
    want[thread] = shifted<kCounts>(want[thread], &counts[thread]);
  EXPECT(download(values, kThreads) == want);
}

template <int... kIndices>
void check_shifts(std::integer_sequence<int, kIndices...>) {
  (check_shift<kIndices + 1>(), ...);
}

// More than LDS holds, in wide stores whose data changes at once.
constexpr int kRows = 48;
__host__ __device__ uint4 next_quad(uint4 quad) {
  return {quad.x + quad.w, quad.y ^ quad.x, quad.z + 3, quad.w * 5};
}

__global__ void __launch_bounds__(kThreads) store_widely(uint4* rows) {
  extern __shared__ uint4 quads[];
  uint4 quad = rows[threadIdx.x];
#pragma unroll
  for (int row = 0; row < kRows; ++row, quad = next_quad(quad)) quads[row * kThreads + threadIdx.x] = quad;
  __syncthreads();
#pragma unroll
  for (int row = 0; row < kRows; ++row)
    rows[row * kThreads + threadIdx.x] = quads[row * kThreads + (threadIdx.x ^ 1)];
}

void check_wide_stores() {
  std::vector<uint4> start(kRows * kThreads);
  for (unsigned thread = 0; thread < kThreads; ++thread)
    start[thread] = {thread, thread * 3, thread * 5, thread + 7};
  uint4* rows = upload(start);
  const int bytes = start.size() * sizeof(uint4);
  OK(cudaFuncSetAttribute(store_widely, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  store_widely<<<1, kThreads, bytes>>>(rows);
  const auto got = download(rows, start.size());
  for (int thread = 0; thread < kThreads; ++thread) {
    uint4 want = start[thread ^ 1];
    for (int row = 0; row < kRows; ++row, want = next_quad(want)) {
      const uint4 quad = got[row * kThreads + thread];
      EXPECT(quad.x == want.x && quad.y == want.y && quad.z == want.z && quad.w == want.w);
    }
  }
}

// Only the way round the loop leads from an access to the barrier.
__global__ void pass_round(unsigned* sums, int first, int rounds) {
  __shared__ unsigned boxes[2][kThreads];
  unsigned sum = threadIdx.x;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    __syncthreads();
    const unsigned received = boxes[round % 2][threadIdx.x ^ 64];
    if (round != first) sum += received;
    boxes[(round + 1) % 2][threadIdx.x] = sum;
  }
  sums[threadIdx.x] = sum;
}

void check_barrier_in_loop() {
  constexpr int kRounds = 5;
  unsigned* sums = upload(std::vector<unsigned>(kThreads));
  pass_round<<<1, kThreads>>>(sums, 0, kRounds);
  const auto got = download(sums, kThreads);
  for (unsigned thread = 0; thread < kThreads; ++thread)
    EXPECT(got[thread] == (thread + (thread ^ 64)) << (kRounds - 2));
}

// A product's result is used after two ways of different lengths.
__global__ void multiply_and_branch(float* out, const half* in, int flags, int* words, short* shorts,
                                    int rounds) {
  using namespace nvcuda::wmma;
  fragment<accumulator, 16, 16, 16, float> sums;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fill_fragment(sums, 0);
  load_matrix_sync(a, in, 16);
  load_matrix_sync(b, in + 256, 16);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    mma_sync(sums, a, b, sums);
    if (flags & round) {
      shorts[threadIdx.x] = 3;
    } else {
      words[70 + threadIdx.x] = round * threadIdx.x ^ flags;
      words[170 + threadIdx.x] = round * round + threadIdx.x;
    }
    for (float& sum : sums.x) sum *= 0.5f;
  }
  store_matrix_sync(out, sums, 16, mem_row_major);
}

void check_branch_after_product() {
  float* out = upload(std::vector<float>(256));
  multiply_and_branch<<<1, 32>>>(out, upload(std::vector<half>(512, half(1))), 1,
                                 upload(std::vector<int>(256)), upload(std::vector<short>(32)), 3);
  EXPECT(download(out, 256) == std::vector<float>(256, 16 / 2 + 16 / 4 + 16 / 8));
}

int main() {
  check_shifts(std::make_integer_sequence<int, 16>());
  check_wide_stores();
  check_barrier_in_loop();
  check_branch_after_product();
  return pass();
}
