// For programs whose kernels check their own results against values that the source states.
#pragma once
#include <cstdio>
#include <cstdlib>

__device__ int failed_line;

#define DEVICE_CHECK(condition) ((condition) ? void() : void(atomicCAS(&failed_line, 0, __LINE__)))

#define FINISH(name)                                                                         \
  do {                                                                                       \
    int line = 0;                                                                            \
    cudaError_t error = cudaGetLastError();                                                  \
    if (error == cudaSuccess) error = cudaMemcpyFromSymbol(&line, failed_line, sizeof line); \
    if (error != cudaSuccess || line != 0) {                                                 \
      printf("FAIL %s: %s, line %d\n", name, cudaGetErrorName(error), line);                 \
      exit(1);                                                                               \
    }                                                                                        \
  } while (0)

// Hides a value from nvcc, so that the work is left for run time.
template <class T>
__device__ T* opaque(T* pointer) {
  asm volatile("" : "+l"(pointer));
  return pointer;
}
