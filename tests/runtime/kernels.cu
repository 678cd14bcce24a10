#include <cooperative_groups.h>

#include "kernels.h"

namespace device {

__constant__ int table[4] = {1, 2, 3, 4};
__managed__ int counter = 40;

__global__ void add(int* values, int amount) {
  atomicAdd(values + blockIdx.x * blockDim.x + threadIdx.x, amount);
}

__global__ void append(unsigned* cell, unsigned digit) { *cell = *cell * 16 + digit; }

__global__ void grid_id(unsigned* ids) {
  unsigned long long id = 0;
  asm volatile("mov.u64 %0, %%gridid;" : "=l"(id));
  ids[++ids[0]] = id;
}

__global__ void spin(volatile int* flag) {
  while (*flag == 0) __nanosleep(1000);
}

__global__ void reverse(int* values, int count) {
  extern __shared__ int copy[];
  values += blockIdx.x * count;
  for (int i = threadIdx.x; i < count; i += blockDim.x) copy[i] = values[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = copy[count - 1 - i];
}

__global__ void rotate_grid(int* values) {
  const int next = values[(blockIdx.x + 1) % gridDim.x];
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) values[blockIdx.x] = next;
}

__global__ void __launch_bounds__(64) narrow() {
  __shared__ volatile int slots[64];
  slots[threadIdx.x] = slots[63 - threadIdx.x];
}

__global__ void trap() { __trap(); }

__global__ void sum_table(int* sum) { *sum = table[0] + table[1] + table[2] + table[3]; }

__global__ void increment() { ++counter; }

}  // namespace device

namespace kernels {

const void* const add = reinterpret_cast<const void*>(device::add);
const void* const append = reinterpret_cast<const void*>(device::append);
const void* const grid_id = reinterpret_cast<const void*>(device::grid_id);
const void* const spin = reinterpret_cast<const void*>(device::spin);
const void* const reverse = reinterpret_cast<const void*>(device::reverse);
const void* const rotate_grid = reinterpret_cast<const void*>(device::rotate_grid);
const void* const narrow = reinterpret_cast<const void*>(device::narrow);
const void* const trap = reinterpret_cast<const void*>(device::trap);
const void* const sum_table = reinterpret_cast<const void*>(device::sum_table);
const void* const table = device::table;

int& managed_counter() { return device::counter; }

void increment_managed_counter() { device::increment<<<1, 1>>>(); }

}  // namespace kernels
