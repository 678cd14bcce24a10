// Checks ordinary, device-wide atomics on managed and on mapped memory, with no prefetch. PCIe carries only
// add, exchange and compare-and-swap, so the others are the ones at risk when such memory lies in the host.
#include <algorithm>

#include "../check.h"

struct Cells {
  int least = 1 << 30, greatest = -1;
  unsigned all = ~0u, any = 0, parity = 0, turns = 0, count = 0;
  float sum = 0;
};

__global__ void combine(Cells* cells, const int* values) {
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

void check(Cells* cells) {
  const auto values = numbers<int>(256, 1000);
  Cells want = *cells = Cells();
  combine<<<4, 64>>>(cells, upload(values));
  OK(cudaDeviceSynchronize());
  for (const int value : values) {
    want.least = std::min(want.least, value), want.greatest = std::max(want.greatest, value);
    want.all &= value | 0xf000, want.any |= value, want.parity ^= value, want.sum += value;
  }
  EXPECT(cells->count == 256 && cells->sum == want.sum);
  EXPECT(cells->least == want.least && cells->greatest == want.greatest);
  EXPECT(cells->all == want.all && cells->any == want.any && cells->parity == want.parity);
  EXPECT(cells->turns == 256 % 100);
}

int main() {
  Cells *managed, *mapped;
  OK(cudaMallocManaged(&managed, sizeof(Cells)));
  OK(cudaHostAlloc(&mapped, sizeof(Cells), cudaHostAllocMapped));
  check(managed);
  check(mapped);
  return pass();
}
