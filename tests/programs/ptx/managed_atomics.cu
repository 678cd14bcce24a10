// Checks ordinary, device-wide atomics on managed, mapped and device memory, with no prefetch. PCIe carries
// only add, exchange and compare-and-swap, so the others are the ones at risk when such memory lies in the
// host.
#include <algorithm>

#include "../check.h"

struct Cells {
  int least = 1 << 30, greatest = -1;
  unsigned all = ~0u, any = 0, parity = 0, turns = 0, count = 0;
  float sum = 0;
};

__global__ void combine(char* base, ptrdiff_t distance, const int* values) {
  Cells* cells = reinterpret_cast<Cells*>(base + distance);
  const int value = values[blockIdx.x * blockDim.x + threadIdx.x];
  atomicMin(&cells->least, value);
  atomicMax(&cells->greatest, value);
  atomicAnd(&cells->all, value | 0xf000);
  atomicOr(&cells->any, value);
  atomicXor(&cells->parity, value);
  atomicInc(&cells->turns, 99);
  atomicAdd(&cells->count, 1);
  atomicAdd(&cells->sum, float(value));
}

// The kernel reaches the cells from `base`, which may lie in another kind of memory.
void check(Cells* place, void* base) {
  const auto values = numbers<int>(256, 1000);
  Cells want;
  OK(cudaMemcpy(place, &want, sizeof want, cudaMemcpyDefault));
  combine<<<4, 64>>>(static_cast<char*>(base),
                     reinterpret_cast<intptr_t>(place) - reinterpret_cast<intptr_t>(base), upload(values));
  Cells got;
  OK(cudaDeviceSynchronize());
  OK(cudaMemcpy(&got, place, sizeof got, cudaMemcpyDefault));
  for (const int value : values) {
    want.least = std::min(want.least, value), want.greatest = std::max(want.greatest, value);
    want.all &= value | 0xf000, want.any |= value, want.parity ^= value, want.sum += value;
  }
  EXPECT(got.count == 256 && got.sum == want.sum);
  EXPECT(got.least == want.least && got.greatest == want.greatest);
  EXPECT(got.all == want.all && got.any == want.any && got.parity == want.parity);
  EXPECT(got.turns == 256 % 100);
}

int main() {
  Cells *managed, *mapped;
  OK(cudaMallocManaged(&managed, sizeof(Cells)));
  OK(cudaHostAlloc(&mapped, sizeof(Cells), cudaHostAllocMapped));
  Cells* const places[] = {managed, mapped, upload(std::vector<Cells>(1))};
  for (Cells* place : places) {
    for (Cells* base : places) check(place, base);
  }
  return pass();
}
