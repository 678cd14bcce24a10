// Does the one wrong thing that its argument names, and prints the error that it gets.
// nvcc: -gencode arch=compute_90,code=compute_90
#include <cuda.h>

#include <cassert>
#include <string>

#include "../check.h"

__global__ void store(int* cell) { *cell = 1; }

__global__ void insist(int value) { assert(value == 1); }

__global__ void hopper_only() { asm volatile("{ .reg .pred p; mov.pred p, %is_explicit_cluster; }"); }

__global__ void multicast(int* cell) {
  if (cell != nullptr) asm volatile("multimem.st.u32 [%0], 1;" ::"l"(cell));
}

int misuse(const std::string& kind) {
  int* cell = upload(std::vector<int>(1));
  if (kind == "launch-size") store<<<1, 2048>>>(cell);
  if (kind == "wild-pointer") store<<<1, 1>>>(reinterpret_cast<int*>(0x1234560));
  if (kind == "host-pointer") store<<<1, 1>>>(new int);
  if (kind == "assertion") insist<<<1, 1>>>(2);
  if (kind == "instruction") hopper_only<<<1, 1>>>();
  if (kind == "multicast") multicast<<<1, 1>>>(cell);
  if (kind == "no-multicast") multicast<<<1, 1>>>(nullptr);
  if (kind == "nothing") store<<<1, 1>>>(cell);
  if (kind == "handle") return cudaStreamSynchronize(reinterpret_cast<cudaStream_t>(cell));
  if (kind == "allocation") return cudaMalloc(&cell, size_t{1} << 46);
  if (kind == "ptx") {
    CUmodule module;
    return cuModuleLoadData(&module,
                            ".version 7.0\n.target sm_75\n.address_size 64\n.entry k() { mov.u32 ; ; ");
  }
  const cudaError_t at_launch = cudaGetLastError();
  return at_launch != cudaSuccess ? at_launch : cudaDeviceSynchronize();
}

int main(int, char** arguments) {
  std::puts(cudaGetErrorName(static_cast<cudaError_t>(misuse(arguments[1]))));
}
