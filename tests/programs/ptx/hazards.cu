// Code that LLVM would get right only on paper. The emulator's precautions stop a kernel that hardware may
// get wrong.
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

int main() {
  check_shifts(std::make_integer_sequence<int, 16>());
  check_wide_stores();
  check_barrier_in_loop();
  return pass();
}
