// A group of lanes lies on both sides of a branch, and each side has its own __syncwarp or shuffle for the
// group. Valid by: Programming Guide, "Synchronization Functions": __syncwarp(mask) waits until all lanes in
// the mask have executed a __syncwarp with the same mask, and orders their memory. Only up to sm_6x must it
// be the same call. The PTX ISA says the same of shfl.sync.
#include <cooperative_groups.h>

#include "../check.h"

namespace cg = cooperative_groups;

// Each lane posts its number and reads that of lane ^ distance. The sides differ, so that nvcc keeps them
// apart.
template <class Sync>
__device__ void swap_numbers(int* seen, unsigned distance, Sync sync) {
  __shared__ int box[32];
  const unsigned lane = threadIdx.x;
  box[lane] = -1;
  __syncthreads();
  if (lane & distance) {
    atomicExch(&box[lane], lane);
    sync();
    atomicAdd(&seen[lane], box[lane - distance]);
  } else {
    box[lane] = lane;
    sync();
    seen[lane] = box[lane + distance];
  }
}

__global__ void by_partition(int* seen, const unsigned*) {
  const auto group = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), threadIdx.x & 8);
  swap_numbers(seen, 16, [&] { group.sync(); });
}

__global__ void by_match(int* seen, const unsigned*) {
  const unsigned mask = __match_any_sync(~0u, threadIdx.x & 8);
  swap_numbers(seen, 16, [=] { __syncwarp(mask); });
}

__global__ void by_table(int* seen, const unsigned* masks) {
  const unsigned mask = masks[threadIdx.x / 8];
  swap_numbers(seen, 16, [=] { __syncwarp(mask); });
}

__global__ void by_shuffle(int* seen, const unsigned*) {
  const unsigned lane = threadIdx.x, mask = 0x00ff00ffu << (lane & 8);
  if (lane & 16) {
    atomicAdd(&seen[lane], __shfl_sync(mask, lane + 100, lane - 16));
  } else {
    seen[lane] = __shfl_sync(mask, lane, lane + 16) - 100;
  }
}

int main() {
  const unsigned* masks = upload(std::vector<unsigned>(4, ~0u));
  const struct {
    const char* name;
    void (*kernel)(int*, const unsigned*);
  } cases[] = {
      {"partition", by_partition}, {"match", by_match}, {"table", by_table}, {"shuffle", by_shuffle}};
  int failures = 0;
  for (const auto& [name, kernel] : cases) {
    int* seen = upload(std::vector<int>(32));
    kernel<<<1, 32>>>(seen, masks);
    const auto got = download(seen, 32);
    int wrong = 0;
    for (int lane = 0; lane < 32; ++lane) wrong += got[lane] != (lane ^ 16);
    std::printf("%s: %d lanes wrong\n", name, wrong);
    failures += wrong != 0;
  }
  EXPECT(failures == 0);
  return pass();
}
