// Shared memory that lies in global memory takes a bounded amount of it, whatever the grid's shape.
#include "../check.h"

constexpr int kBytes = 96 << 10;

__global__ void number(int* numbers) {
  extern __shared__ volatile int cells[];
  const int own = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  if (threadIdx.x == 0) cells[kBytes / 4 - 1] = own;
  __syncthreads();
  if (threadIdx.x == 32) numbers[own] = cells[kBytes / 4 - 1];
}

int main() {
  constexpr int kBlocks = 3000;
  OK(cudaFuncSetAttribute(number, cudaFuncAttributeMaxDynamicSharedMemorySize, kBytes));
  int* numbers = upload(std::vector<int>(kBlocks));
  number<<<1, 64, kBytes>>>(numbers);
  OK(cudaDeviceSynchronize());
  size_t free_bytes, all_bytes;
  OK(cudaMemGetInfo(&free_bytes, &all_bytes));
  void* model;
  OK(cudaMalloc(&model, free_bytes - (48 << 20)));
  for (const dim3 grid : {dim3(3000), dim3(1, 3000), dim3(1, 1, 3000), dim3(3, 500, 2), dim3(10, 15, 20)}) {
    OK(cudaMemset(numbers, 0xff, kBlocks * sizeof(int)));
    number<<<grid, 64, kBytes>>>(numbers);
    const auto got = download(numbers, kBlocks);
    for (int block = 0; block < kBlocks; ++block) EXPECT(got[block] == block);
  }
  return pass();
}
