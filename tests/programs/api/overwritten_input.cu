// Every block reads the whole vector, and the result replaces it. The blocks race, but programs do this and
// get away with it where a read-only cache keeps the old values.
#include "../check.h"

constexpr int kRows = 3000;
constexpr int kColumns = 64;

__global__ void multiply(const int* __restrict__ matrix, const int* __restrict__ vector,
                         int* __restrict__ result) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, matrix[blockIdx.x * kColumns + threadIdx.x] * vector[threadIdx.x]);
  __syncthreads();
  if (threadIdx.x == 0) result[blockIdx.x] = sum;
}

// This one reads only what the blocks have written, so old values would be wrong.
__device__ unsigned finished;
__global__ void sum_in_last_block(const int* __restrict__ written, int* parts, int* total) {
  parts[blockIdx.x] = blockIdx.x;
  __threadfence();
  if (atomicAdd(&finished, 1) != gridDim.x - 1) return;
  int sum = 0;
  for (int block = 0; block < gridDim.x; ++block) sum += __ldg(written + block);
  *total = sum;
}

int main() {
  constexpr int kStart = 5;
  const auto matrix = numbers<int>(kRows * kColumns, 10);
  const auto before = numbers<int>(kStart + kRows, 10, 2);
  std::vector<int> expected(before.begin(), before.begin() + kStart);
  for (int row = 0; row < kRows; ++row) {
    expected.push_back(0);
    for (int column = 0; column < kColumns; ++column)
      expected.back() += matrix[row * kColumns + column] * before[kStart + column];
  }
  const int* on_device = upload(matrix);
  int* buffer = upload(before);
  multiply<<<kRows, kColumns>>>(on_device, buffer + kStart, buffer + kStart);
  EXPECT(download(buffer, before.size()) == expected);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  multiply<<<kRows, kColumns, 0, cudaStreamPerThread>>>(on_device, buffer + kStart, buffer + kStart);
  OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  OK(cudaGraphInstantiate(&executable, graph));
  OK(cudaMemcpy(buffer, before.data(), before.size() * sizeof(int), cudaMemcpyHostToDevice));
  OK(cudaGraphLaunch(executable, nullptr));
  EXPECT(download(buffer, before.size()) == expected);

  sum_in_last_block<<<100, 1>>>(buffer, buffer, buffer + 100);
  EXPECT(download(buffer + 100, 1)[0] == 99 * 100 / 2);
  return pass();
}
