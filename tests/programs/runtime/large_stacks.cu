// `alloca` and local arrays may take all of the stack limit, in a kernel or in the functions that it calls.
#include <alloca.h>

#include "../check.h"

__device__ int scattered_sum(volatile int* cells, int count) {
  for (int i = 0; i < count; ++i) cells[i] = i + threadIdx.x;
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += cells[(i * 7 + threadIdx.x) % count];
  return sum;
}

__global__ void with_alloca(int count, int* sums) {
  sums[threadIdx.x] = scattered_sum(static_cast<int*>(alloca(count * sizeof(int))), count);
}

constexpr int kArrayCells = 126 << 8;
__global__ void with_array(int count, int* sums) {
  int cells[kArrayCells];
  sums[threadIdx.x] = scattered_sum(cells, count);
}

// Each level's cells must outlast the deeper levels', and be given back on return.
__device__ __noinline__ int nested(int depth, int count) {
  auto* cells = static_cast<volatile int*>(alloca(count * sizeof(int)));
  for (int i = 0; i < count; ++i) cells[i] = depth;
  int sum = depth == 0 ? 0 : nested(depth - 1, count);
  for (int i = 0; i < count; ++i) sum += cells[i];
  return sum;
}

__global__ void with_recursion(int count, int* sums) {
  sums[threadIdx.x] = 0;
  for (int round = 0; round < 10; ++round) sums[threadIdx.x] += nested(threadIdx.x % 4, count + threadIdx.x);
}

int main() {
  int* sums = upload(std::vector<int>(32));
  const auto check = [&](int count) {
    const auto got = download(sums, 32);
    for (int thread = 0; thread < 32; ++thread)
      EXPECT(got[thread] == count / 2 * (count - 1) + count * thread);
  };
  for (const int limit : {8 << 10, 127 << 10}) {
    OK(cudaDeviceSetLimit(cudaLimitStackSize, limit));
    with_alloca<<<1, 32>>>(limit / 4, sums);
    check(limit / 4);
  }
  with_array<<<1, 32>>>(kArrayCells - 2, sums);
  check(kArrayCells - 2);

  OK(cudaDeviceSetLimit(cudaLimitStackSize, 20 << 10));
  with_recursion<<<1, 32>>>(1000, sums);
  const auto got = download(sums, 32);
  for (int thread = 0; thread < 32; ++thread)
    EXPECT(got[thread] == 10 * (1000 + thread) * (thread % 4) * (thread % 4 + 1) / 2);

  with_alloca<<<1, 32>>>(6 << 10, sums);
  EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
  return pass();
}
