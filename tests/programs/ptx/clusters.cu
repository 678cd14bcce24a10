// Clusters of one block, through cooperative groups and through the instructions themselves.
// nvcc: -gencode arch=compute_120a,code=compute_120a
#include <cooperative_groups.h>

#include "../device_check.h"

constexpr int kThreads = 128;

__global__ void __cluster_dims__(1, 1, 1) exchange() {
  __shared__ int cells[kThreads];
  const auto cluster = cooperative_groups::this_cluster();
  const auto grid = cooperative_groups::this_grid();
  DEVICE_CHECK(cluster.num_blocks() == 1 && cluster.block_rank() == 0 && cluster.dim_blocks().y == 1);
  DEVICE_CHECK(cluster.block_index().x == 0 && cluster.thread_rank() == threadIdx.x);
  DEVICE_CHECK(grid.cluster_index().y == blockIdx.y && grid.dim_clusters().x == gridDim.x);
  int* mapped = cluster.map_shared_rank(cells, 0);
  DEVICE_CHECK(cluster.query_shared_rank(mapped) == 0);
  for (int round = 0; round < 3; ++round) {
    cells[threadIdx.x] = threadIdx.x + round;
    cluster.sync();
    DEVICE_CHECK(mapped[kThreads - 1 - threadIdx.x] == kThreads - 1 - threadIdx.x + round);
    cluster.sync();
  }
}

// Arriving waits for nobody: the first warp waits only once the second has got past its own wait. The last
// warp exits instead of arriving.
__global__ void __launch_bounds__(kThreads, 1) split_barrier() {
  __shared__ volatile int passed, value;
  asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
  if (threadIdx.x == 0) passed = value = 0;
  __syncthreads();
  if (threadIdx.x >= 96) return;
  if (threadIdx.x == 70) {
    for (int i = 0; i < 50; ++i) __nanosleep(100);
    value = 7;
  }
  asm volatile("barrier.cluster.arrive.release;" ::: "memory");
  while (threadIdx.x < 32 && passed == 0) {
  }
  asm volatile("barrier.cluster.wait.acquire;" ::: "memory");
  DEVICE_CHECK(value == 7);
  if (threadIdx.x == 32) passed = 1;
}

__device__ int visits[8];

// Each block works for itself, and then for any block whose launch it can cancel.
__global__ void steal_work() {
  __shared__ uint4 response;
  __shared__ uint64_t mbarrier;
  const unsigned barrier = __cvta_generic_to_shared(&mbarrier), answer = __cvta_generic_to_shared(&response);
  response = {~0U, ~0U, ~0U, ~0U};
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier));
  for (unsigned block = blockIdx.x, phase = 0, is_canceled = 1; is_canceled != 0; phase ^= 1) {
    atomicAdd(&visits[block], 1);
    asm volatile(
        "{ .reg .pred p; .reg .b128 r;"
        "fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster;"
        "mbarrier.arrive.expect_tx.shared::cluster.b64 _, [%2], 16;"
        "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%3], [%2];"
        "again: mbarrier.try_wait.parity.shared.b64 p, [%2], %4; @!p bra again;"
        "ld.shared.b128 r, [%3];"
        "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, r; selp.u32 %0, 1, 0, p;"
        "@p clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%1, _, _, _}, r;"
        "fence.proxy.async::generic.release.sync_restrict::shared::cta.cluster; }"
        : "=r"(is_canceled), "+r"(block)
        : "r"(barrier), "r"(answer), "r"(phase)
        : "memory");
  }
}

__global__ void check_visits() { DEVICE_CHECK(visits[threadIdx.x] == 1); }

int main() {
  exchange<<<dim3(2, 2), kThreads>>>();
  FINISH("exchange");
  split_barrier<<<1, kThreads>>>();
  FINISH("split barrier");
  steal_work<<<8, 1>>>();
  check_visits<<<1, 8>>>();
  FINISH("work stealing");
  puts("PASS");
}
