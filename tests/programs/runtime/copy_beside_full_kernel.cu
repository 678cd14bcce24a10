// A copy from pinned memory proceeds while a kernel fills the GPU; here it carries the kernel's stop flag.
// Valid by: cudaGetDeviceProperties: a non-zero asyncEngineCount says that the device can copy between host
// and device while it executes a kernel. The program asks for that first, so reporting 0 would also make it
// pass.
#include <chrono>
#include <thread>

#include "../check.h"

__global__ void serve(volatile int* stop, volatile int* started, volatile int* give_up) {
  if (threadIdx.x == 0) {
    started[blockIdx.x] = 1;
    while (!*stop && !*give_up) __nanosleep(1000);
  }
  __syncthreads();
}

int main() {
  cudaDeviceProp device;
  OK(cudaGetDeviceProperties(&device, 0));
  if (device.asyncEngineCount == 0) return pass();
  int per_sm, *stop, *host;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, serve, 256, 0));
  const int blocks = per_sm * device.multiProcessorCount;
  OK(cudaMalloc(&stop, sizeof(int)));
  OK(cudaHostAlloc(&host, (2 + blocks) * sizeof(int), cudaHostAllocMapped));
  volatile int *one = host, *give_up = host + 1, *started = host + 2;
  for (int i = 0; i < 2 + blocks; ++i) host[i] = 0;
  cudaStream_t work, control;
  OK(cudaStreamCreateWithFlags(&work, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithFlags(&control, cudaStreamNonBlocking));
  OK(cudaMemcpyAsync(stop, host, sizeof(int), cudaMemcpyHostToDevice, control));  // Zero, and warms the path.
  OK(cudaStreamSynchronize(control));
  serve<<<blocks, 256, 0, work>>>(stop, started, give_up);
  OK(cudaGetLastError());
  for (int i = 0; i < blocks; ++i)
    while (!started[i]) std::this_thread::yield();
  *one = 1;
  OK(cudaMemcpyAsync(stop, host, sizeof(int), cudaMemcpyHostToDevice, control));
  for (int i = 0; i < 1000 && cudaStreamQuery(control) != cudaSuccess; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const bool copy_ran_beside_kernel = cudaStreamQuery(control) == cudaSuccess;
  *give_up = 1;
  OK(cudaDeviceSynchronize());
  EXPECT(copy_ran_beside_kernel);
  return pass();
}
