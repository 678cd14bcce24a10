// Moves memory in the way that its first argument names. tests/cli looks at the emulator's statistics.
#include <unistd.h>

#include <string>

#include "../check.h"

constexpr size_t kCells = 1 << 20, kBytes = kCells * sizeof(int);

__global__ void increment(int* cells) { ++cells[blockIdx.x * blockDim.x + threadIdx.x]; }

void use_managed(const std::string& hint) {
  int* cells;
  OK(cudaMallocManaged(&cells, kBytes));
  const cudaMemLocation gpu{cudaMemLocationTypeDevice, 0}, host{cudaMemLocationTypeHost};
  if (hint == "prefer") OK(cudaMemAdvise(cells, kBytes, cudaMemAdviseSetPreferredLocation, gpu));
  for (size_t at = 0; at < kCells; ++at) cells[at] = at;
  if (hint == "prefetch") OK(cudaMemPrefetchAsync(cells, kBytes, gpu, 0));
  for (int round = 0; round < 2; ++round) increment<<<kCells / 256, 256>>>(cells);
  if (hint != "managed") OK(cudaMemPrefetchAsync(cells, kBytes, host, 0));
  OK(cudaDeviceSynchronize());
  for (size_t at = 0; at < kCells; ++at) EXPECT(cells[at] == at + 2);
}

// Host to GPU 0 with a pitch, on to GPU 1, and back.
void copy_around() {
  const auto values = numbers<int>(kCells, 1000);
  int *first, *second;
  OK(cudaMalloc(&first, 2 * kBytes));
  OK(cudaMemcpy2D(first, 8192, values.data(), 4096, 4096, kBytes / 4096, cudaMemcpyHostToDevice));
  OK(cudaSetDevice(1));
  OK(cudaMalloc(&second, kBytes));
  OK(cudaMemcpy2D(second, 4096, first, 8192, 4096, kBytes / 4096, cudaMemcpyDefault));
  EXPECT(download(second, kCells) == values);
}

void allocate_again(int rounds) {
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  for (int round = 0; round < rounds; ++round) {
    for (const size_t bytes : {size_t{16}, size_t{5000}, size_t{3} << 20, size_t{1} << 30}) {
      void* memory;
      OK(cudaMalloc(&memory, bytes));
      OK(cudaFree(memory));
      OK(cudaMallocAsync(&memory, bytes, stream));
      OK(cudaFreeAsync(memory, stream));
      OK(cudaStreamSynchronize(stream));
      OK(cudaMallocManaged(&memory, bytes % (4 << 20) + 1));
      OK(cudaFree(memory));
      OK(cudaMallocHost(&memory, bytes % (4 << 20) + 1));
      OK(cudaFreeHost(memory));
    }
  }
}

int main(int, char** words) {
  const std::string way = words[1];
  if (way == "copies") {
    copy_around();
  } else if (way == "allocations") {
    allocate_again(std::atoi(words[2]));
  } else {
    use_managed(way);
  }
  return pass();
}
