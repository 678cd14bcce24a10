// No line is lost, however far the output exceeds the buffer, and a launch prints what earlier kernels have
// left.
#include <unistd.h>

#include <algorithm>

#include "../check.h"

__global__ void report(int first) { printf("%d\n", first + blockIdx.x * blockDim.x + threadIdx.x); }
__global__ void silent() {}

int main() {
  constexpr int kLaunches = 10, kEach = 8 * 96;
  OK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4096));
  std::FILE* log = std::tmpfile();
  const int terminal = dup(1);
  dup2(fileno(log), 1);
  report<<<1, 1>>>(kLaunches * kEach);
  while (cudaStreamQuery(0) == cudaErrorNotReady) usleep(100);
  silent<<<1, 1>>>();
  const bool was_flushed = lseek(1, 0, SEEK_CUR) != 0;
  for (int launch = 0; launch < kLaunches; ++launch) report<<<8, 96>>>(launch * kEach);
  const cudaError_t result = cudaDeviceSynchronize();
  dup2(terminal, 1);
  OK(result);
  EXPECT(was_flushed);
  std::rewind(log);
  std::vector<int> seen(kLaunches * kEach + 1);
  for (int number; std::fscanf(log, "%d\n", &number) == 1;) ++seen.at(number);
  EXPECT(std::count(seen.begin(), seen.end(), 1) == seen.size());
  return pass();
}
