// A kernel that is launched again and again stays right as its arguments and shape change, whatever has been
// specialised for it, and launching it allocates nothing. tests/cli also runs this, and looks at the
// variants.
#include <cstring>

#include "../check.h"

thread_local long allocations = 0;
extern "C" void* __libc_malloc(size_t);
// Under another name, as nvcc would take malloc for a device function too.
void* counting_malloc(size_t bytes) asm("malloc");
void* counting_malloc(size_t bytes) {
  ++allocations;
  return __libc_malloc(bytes);
}

__global__ void gather(int* out, const int* in, char stride, int count, int divisor) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) out[at] = in[at * stride % count] / divisor;
}

int main() {
  constexpr int kMost = 256;
  const auto values = numbers<int>(kMost, 1 << 20);
  const int* in = upload(values);
  int* out = upload(values);
  const struct {
    int block, stride, count, divisor, launches;
  } phases[] = {{64, 3, 200, 7, 20}, {64, 3, 200, 9, 40},  {32, 3, 200, 7, 1},   {64, 5, 200, 7, 1},
                {64, 3, 100, 7, 70}, {96, 1, 250, 3, 140}, {96, 1, 250, 4, 300}, {64, 3, 200, 7, 1}};
  for (const auto& [block, stride, count, divisor, launches] : phases) {
    OK(cudaMemset(out, 0, kMost * sizeof(int)));
    for (int launch = 0; launch < launches; ++launch)
      gather<<<(count + block - 1) / block, block>>>(out, in, stride, count, divisor);
    const auto got = download(out, kMost);
    for (int at = 0; at < kMost; ++at)
      EXPECT(got[at] == (at < count ? values[at * stride % count] / divisor : 0));
  }

  cudaStream_t created;
  OK(cudaStreamCreate(&created));
  for (cudaStream_t stream : {cudaStream_t{}, created, cudaStreamPerThread}) {
    gather<<<4, 64, 0, stream>>>(out, in, 3, 200, 7);
    const long before = allocations;
    for (int launch = 0; launch < 10; ++launch) gather<<<4, 64, 0, stream>>>(out, in, 3, 200, 7);
    // A variant that the background finishes meanwhile may let this thread ask for the next.
    EXPECT(before > 0 && allocations - before < 10);
  }
  OK(cudaDeviceSynchronize());
  return pass();
}
