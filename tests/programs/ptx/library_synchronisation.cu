// The waiting that NVIDIA's header libraries do: cooperative groups, cuda::barrier, cuda::atomic and
// semaphores.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/semaphore>

#include "../check.h"

namespace cg = cooperative_groups;

constexpr int kThreads = 128;

template <class Expected>
void run(const char* name, void (*kernel)(int*, int*), Expected expected, int blocks = 1) {
  int* state = upload(std::vector<int>(blocks * kThreads));
  int* out = upload(std::vector<int>(blocks * kThreads));
  void* arguments[] = {&state, &out};
  if (blocks == 1) {
    kernel<<<1, kThreads>>>(state, out);
  } else {
    OK(cudaLaunchCooperativeKernel(kernel, blocks, kThreads, arguments));
  }
  const std::vector<int> got = download(out, blocks * kThreads);
  for (int i = 0; i < blocks * kThreads; ++i) {
    if (got[i] == expected(i)) continue;
    std::printf("FAIL %s: thread %d has %d, not %d\n", name, i, got[i], int(expected(i)));
    std::exit(1);
  }
}
#define RUN(kernel, expected, ...) run(#kernel, kernel, [](int i) { return expected; }, ##__VA_ARGS__)

// Each tile runs a loop of its own length. Tiles of 64 synchronise through shared memory.
__global__ void tiles(int*, int* out) {
  const auto small = cg::tiled_partition<8>(cg::this_thread_block());
  int total = 0;
  for (int round = 0; round <= small.meta_group_rank() % 3; ++round) {
    total += cg::inclusive_scan(small, 1) + small.shfl(round, 3);
    small.sync();
  }
  const auto large = cg::tiled_partition<64>(cg::this_thread_block());
  out[threadIdx.x] = total + 1000 * cg::reduce(large, int(threadIdx.x), cg::plus<int>());
}
int tile_value(int i) {
  const int rounds = i / 8 % 3 + 1;
  return rounds * (i % 8 + 1) + rounds * (rounds - 1) / 2 + 1000 * (i < 64 ? 2016 : 6112);
}

// However the lanes are grouped, each gets a place of its own.
__global__ void coalesced(int* state, int* out) {
  if (threadIdx.x % 3 == 0) return;
  const auto group = cg::labeled_partition(cg::coalesced_threads(), threadIdx.x % 2);
  int first = 0;
  if (group.thread_rank() == 0) first = atomicAdd(state, group.size());
  out[group.shfl(first, 0) + group.thread_rank()] = 1;
}

__global__ void whole_grid(int* state, int* out) {
  const cg::grid_group grid = cg::this_grid();
  const int i = grid.thread_rank();
  int value = i;
  for (int round = 0; round < 3; ++round) {
    state[i] = value;
    grid.sync();
    value = state[(i + kThreads + 1) % grid.size()];
    grid.sync();
  }
  out[i] = value;
}

// Odd lanes produce for even ones.
__global__ void split_barrier(int*, int* out) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> filled, drained;
  __shared__ int slots[kThreads];
  const int i = threadIdx.x;
  if (i == 0) init(&filled, kThreads), init(&drained, kThreads);
  __syncthreads();
  int total = 0;
  for (int round = 1; round <= 3; ++round) {
    if (i % 2 == 1) {
      slots[i] = round * i;
      (void)filled.arrive();
      drained.arrive_and_wait();
    } else {
      filled.arrive_and_wait();
      total += slots[kThreads - 1 - i];
      drained.wait(drained.arrive());
    }
  }
  out[i] = total;
}

// Threads take turns from the last to the first, and then contend for a semaphore.
__global__ void turns(int* state, int* out) {
  __shared__ cuda::binary_semaphore<cuda::thread_scope_block> semaphore;
  if (threadIdx.x == 0) new (&semaphore) cuda::binary_semaphore<cuda::thread_scope_block>(1);
  __syncthreads();
  const cuda::atomic_ref<int, cuda::thread_scope_device> turn(state[0]);
  if (threadIdx.x % 8 == 0) {
    for (int now; (now = turn.load()) != (kThreads - 1 - threadIdx.x) / 8;) turn.wait(now);
    out[threadIdx.x] = state[1]++;
    ++turn;
    turn.notify_all();
    semaphore.acquire();
    state[2] += 100;
    semaphore.release();
  }
  __syncthreads();
  out[threadIdx.x] += state[2];
}

int main() {
  RUN(tiles, tile_value(i));
  RUN(coalesced, i < 85);
  RUN(split_barrier, i % 2 == 1 ? 0 : 6 * (kThreads - 1 - i));
  RUN(turns, 1600 + (i % 8 == 0 ? 15 - i / 8 : 0));
  RUN(whole_grid, (i + 3 * (kThreads + 1)) % (2 * kThreads), 2);
  return pass();
}
