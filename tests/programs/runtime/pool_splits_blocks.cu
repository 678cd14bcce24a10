// Memory that a stream has freed serves that stream's next, smaller allocations while its work is still
// queued. Valid by: Programming Guide, "Stream Ordered Memory Allocator", "Memory Reuse Policies": "memory
// freed in a stream can immediately be reused for a subsequent allocation request in the same stream".
#include "../check.h"

__global__ void busy_until(volatile int* go) {
  while (!*go) __nanosleep(1000);
}

int main() {
  size_t free_bytes, all_bytes;
  OK(cudaMemGetInfo(&free_bytes, &all_bytes));
  int* go;
  OK(cudaMallocHost(&go, sizeof(int)));
  *go = 0;
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  void *whole, *parts[3];
  OK(cudaMallocAsync(&whole, free_bytes / 10 * 7, stream));
  busy_until<<<1, 1, 0, stream>>>(go);  // Stands for a long kernel.
  OK(cudaFreeAsync(whole, stream));
  cudaError_t result = cudaSuccess;
  for (void*& part : parts) result = result ? result : cudaMallocAsync(&part, free_bytes / 5, stream);
  *go = 1;
  OK(result);
  OK(cudaStreamSynchronize(stream));
  return pass();
}
