// Leaving from inside a call, indexed branches, large arguments, recursion, alloca and a barrier across the
// grid.
#include <alloca.h>
#include <cooperative_groups.h>

#include "../device_check.h"

__device__ int progress[70];

__device__ __noinline__ void leave_if(bool condition) {
  if (condition) asm volatile("exit;");
}

__device__ __noinline__ int descend(int depth, bool leaves) {
  if (depth == 0) leave_if(leaves);
  const int below = depth == 0 ? 0 : descend(depth - 1, leaves);
  progress[threadIdx.x] += 1;
  return below ^ (below << 1 | depth);
}

__global__ void exit_early() {
  descend(threadIdx.x % 4, threadIdx.x % 3 == 0);
  progress[threadIdx.x] += 100;
}

__global__ void check_exits() {
  DEVICE_CHECK(progress[threadIdx.x] == (threadIdx.x % 3 == 0 ? 0 : 101 + threadIdx.x % 4));
}

struct Large {
  short values[101];
};

__device__ __noinline__ Large reversed(Large input, int count) {
  Large output = input;
  for (int i = 0; i < count; ++i) output.values[i] = input.values[count - 1 - i];
  input.values[count / 2] = 0;
  return output;
}

__device__ __noinline__ int sum_on_stack(int count) {
  int* first = opaque(static_cast<int*>(alloca(count * sizeof(int))));
  int* second = opaque(static_cast<int*>(alloca(count * sizeof(int))));
  int sum = 0;
  for (int i = 0; i < count; ++i) first[i] = i, second[i] = 1;
  for (int i = 0; i < count; ++i) sum += first[i] + second[i];
  return sum;
}

__global__ void calls_and_branches(int count) {
  const int thread = threadIdx.x;
  Large large;
  for (int i = 0; i < count; ++i) large.values[i] = i + thread;
  DEVICE_CHECK(reversed(large, count).values[thread] == count - 1);
  DEVICE_CHECK(large.values[count / 2] == count / 2 + thread);
  DEVICE_CHECK(sum_on_stack(thread + 1) == (thread + 1) * (thread + 2) / 2);

  int hops = 0;
  asm volatile(
      "{ list: .branchtargets three, two, one; brx.idx %1, list;"
      "  three: add.s32 %0, %0, 1; two: add.s32 %0, %0, 1; one: add.s32 %0, %0, 1; }"
      : "+r"(hops)
      : "r"(thread % 3));
  DEVICE_CHECK(hops == 3 - thread % 3);
}

__device__ int relay[3][2];

__global__ void across_the_grid() {
  for (int round = 0; round < 3; ++round) {
    if (threadIdx.x == 39) relay[round][blockIdx.x] = round + blockIdx.x + 1;
    cooperative_groups::this_grid().sync();
    DEVICE_CHECK(relay[round][1 - blockIdx.x] == round + 2 - blockIdx.x);
  }
}

int main() {
  exit_early<<<1, 70>>>();
  check_exits<<<1, 70>>>();
  FINISH("exit");
  calls_and_branches<<<1, 70>>>(101);
  FINISH("calls and branches");
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(across_the_grid), 2, 40, nullptr);
  FINISH("grid barrier");
  puts("PASS");
}
