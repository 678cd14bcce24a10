// Shared memory beyond LDS lies in global memory. Every kind of access must find the same byte on both sides.
#include <cuda_pipeline.h>

#include <cstring>

#include "../check.h"

constexpr int kWords = 24 << 10, kThreads = 256, kRounds = kWords / kThreads, kBlocks = 3;

__device__ __noinline__ void triple(unsigned* anywhere) { *anywhere *= 3; }

// The places of some accesses are known, and those of others come from memory.
__global__ void mix(unsigned* all, const unsigned* order) {
  __shared__ unsigned total;
  extern __shared__ uint4 quads[];
  auto* words = reinterpret_cast<unsigned*>(quads);
  unsigned* own = all + blockIdx.x * (kWords + 1);
  if (threadIdx.x == 0) total = 0;
#pragma unroll
  for (int round = 0; round < kRounds; ++round)
    __pipeline_memcpy_async(words + round * kThreads + threadIdx.x, own + round * kThreads + threadIdx.x, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  for (int index = threadIdx.x; index < kWords; index += kThreads) {
    triple(words + order[index]);
    reinterpret_cast<unsigned char*>(words + order[index])[1] ^= index;
  }
  asm volatile("bar.sync 1, %0;" ::"n"(kThreads) : "memory");
  for (int index = threadIdx.x; index < kWords; index += kThreads) atomicAdd(words + order[index] / 2 * 2, 5);
  __syncthreads();
  // Every 512 bytes, where the boundary could be.
  if (threadIdx.x < kWords / 128 - 1)
    memset(reinterpret_cast<char*>(words) + threadIdx.x * 512 + 499, 7, 40 + order[0]);
  __syncthreads();
#pragma unroll
  for (int round = 0; round < kRounds / 4; ++round) {
    uint4& quad = quads[round * kThreads + threadIdx.x];
    quad = {quad.w, quad.x, quad.y, quad.z};
    atomicAdd(&total, quad.x);
  }
  __syncthreads();
#pragma unroll
  for (int round = 0; round < kRounds; ++round)
    own[round * kThreads + threadIdx.x] = words[round * kThreads + (threadIdx.x ^ 37)];
  if (threadIdx.x == 0) own[kWords] = total;
  __syncthreads();
  if (threadIdx.x == 0) triple(own + kWords);
}

// No place is known here.
__global__ void gather(unsigned* all, const unsigned* order) {
  extern __shared__ unsigned cells[];
  for (int index = threadIdx.x; index < kWords; index += blockDim.x) cells[order[index]] = index;
  asm volatile("bar.sync 1, %0;" ::"r"(blockDim.x) : "memory");
  for (int index = threadIdx.x; index < kWords; index += blockDim.x)
    all[index] = cells[order[kWords - 1 - index]];
}

int main() {
  std::vector<unsigned> order(kWords);
  for (int index = 0; index < kWords; ++index) order[index] = index * 4099 % kWords;
  const auto start = numbers<unsigned>(kBlocks * (kWords + 1), 1 << 24);
  auto want = start;
  for (int block = 0; block < kBlocks; ++block) {
    unsigned* own = &want[block * (kWords + 1)];
    std::vector<unsigned> words(own, own + kWords);
    for (int index = 0; index < kWords; ++index)
      words[order[index]] = words[order[index]] * 3 ^ index % 256 << 8;
    own[kWords] = 0;
    for (int index = 0; index < kWords; index += 2) words[index] += 10;
    for (int end = 512; end < 4 * kWords; end += 512)
      memset(reinterpret_cast<char*>(words.data()) + end - 13, 7, 40);
    for (int index = 0; index < kWords; ++index) own[index ^ 37] = words[index / 4 * 4 + (index + 3) % 4];
    for (int index = 3; index < kWords; index += 4) own[kWords] += 3 * words[index];
  }
  unsigned* all = upload(start);
  for (const auto kernel : {mix, gather})
    OK(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 4 * kWords));
  mix<<<kBlocks, kThreads, 4 * kWords>>>(all, upload(order));
  EXPECT(download(all, want.size()) == want);
  gather<<<1, 128, 4 * kWords>>>(all, upload(order));
  const auto got = download(all, kWords);
  for (int index = 0; index < kWords; ++index) EXPECT(got[index] == kWords - 1 - index);
  return pass();
}
