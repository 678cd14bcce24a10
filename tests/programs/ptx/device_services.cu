// printf, malloc, free and assert in kernels. The program reads back its own output to check it.
#undef NDEBUG
#include <unistd.h>

#include <cassert>
#include <string>

#include "../device_check.h"

constexpr int kThreads = 70;
__device__ int* blocks[kThreads];

__global__ void greet() {
  char own[3] = {static_cast<char>('a' + threadIdx.x % 26), '!', 0};
  DEVICE_CHECK(
      printf("<%d %s %.2f %llx>\n", threadIdx.x, own, threadIdx.x / 4.0f, 1ull << threadIdx.x % 64) == 4);
}

__global__ void allocate() {
  const int count = 1 + 37 * threadIdx.x;
  int* block = blocks[threadIdx.x] = new int[count];
  DEVICE_CHECK(block != nullptr && reinterpret_cast<size_t>(block) % 16 == 0);
  block[0] = block[count - 1] = count;
  DEVICE_CHECK(malloc(size_t{1} << 40) == nullptr);
}

__global__ void release() {
  const int count = 1 + 37 * threadIdx.x;
  DEVICE_CHECK(blocks[threadIdx.x][0] == count && blocks[threadIdx.x][count - 1] == count);
  delete[] blocks[threadIdx.x];
  free(nullptr);
  __syncthreads();
  if (threadIdx.x == 0) DEVICE_CHECK(malloc(1000 << 10) != nullptr);
}

__global__ void insist(int limit) { assert(threadIdx.x + blockIdx.y < limit); }

template <class Action>
std::string written_to(int stream, Action action) {
  FILE* file = tmpfile();
  const int original = dup(stream);
  dup2(fileno(file), stream);
  action();
  fflush(nullptr);
  dup2(original, stream);
  std::string bytes(1 << 16, '\0');
  bytes.resize(pread(fileno(file), bytes.data(), bytes.size(), 0));
  return bytes;
}

void expect_in(const std::string& output, const char* part) {
  if (output.find(part) != std::string::npos) return;
  printf("FAIL: no \"%s\" in \"%s\"\n", part, output.c_str());
  exit(1);
}

int main() {
  cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 20);
  const std::string greetings = written_to(STDOUT_FILENO, [] {
    greet<<<1, kThreads>>>();
    cudaDeviceSynchronize();
  });
  FINISH("printf");
  for (int thread = 0; thread < kThreads; ++thread) {
    char line[80];
    snprintf(line, sizeof line, "<%d %c! %.2f %llx>\n", thread, 'a' + thread % 26, thread / 4.0,
             1ull << thread % 64);
    expect_in(greetings, line);
  }
  allocate<<<1, kThreads>>>();
  release<<<1, kThreads>>>();
  insist<<<dim3(1, 2), kThreads>>>(kThreads + 1);
  FINISH("heap");

  cudaError_t error = cudaSuccess;
  const std::string complaint = written_to(STDERR_FILENO, [&] {
    insist<<<dim3(1, 2), kThreads>>>(kThreads);
    error = cudaDeviceSynchronize();
  });
  expect_in(cudaGetErrorName(error), "cudaErrorAssert");
  expect_in(complaint,
            "void insist(int): block: [0,1,0], thread: [69,0,0] Assertion `threadIdx.x + blockIdx.y < limit` "
            "failed.\n");
  puts("PASS");
}
