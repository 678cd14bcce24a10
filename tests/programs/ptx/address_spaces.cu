// Generic addresses of every state space, with shared memory in LDS and then too large for it.
#include "../device_check.h"

struct Table {
  int values[6];
};

__constant__ int constants[2] = {10, 11};
__device__ int globals[2] = {20, 21};
__device__ const int* mailbox[4][64];
extern __shared__ int dynamic_cells[];

__device__ __noinline__ int second_of(const int* pair) { return pair[1]; }

__device__ unsigned spaces_of(const void* pointer) {
  return __isConstant(pointer) | __isGlobal(pointer) << 1 | __isShared(pointer) << 2 |
         __isLocal(pointer) << 3;
}

__global__ void visit(const __grid_constant__ Table table, int dynamic_count) {
  __shared__ int cells[2];
  const int thread = threadIdx.x;
  int locals[2] = {40 + thread, 41 + thread};
  if (thread < 2) cells[thread] = 30 + thread;
  for (int i = thread; i < dynamic_count; i += blockDim.x) dynamic_cells[i] = i + blockIdx.x + 2 * blockIdx.y;
  __syncthreads();

  // Neighbouring lanes use different spaces in one instruction, through a pointer that has been in memory.
  const int* pointers[] = {constants, globals, cells, locals};
  const int kind = thread % 4;
  const int* volatile* slot = &mailbox[blockIdx.x + 2 * blockIdx.y][thread];
  *slot = pointers[kind];
  const int* mixed = *slot;
  DEVICE_CHECK(mixed != nullptr);
  DEVICE_CHECK(second_of(mixed) == 11 + 10 * kind + (kind == 3 ? thread : 0));
  DEVICE_CHECK(spaces_of(mixed) == 1u << kind);

  // One of these is at offset zero, which is not null.
  for (int* shared : {opaque(cells), opaque(dynamic_cells)}) {
    DEVICE_CHECK(__cvta_generic_to_shared(shared) < 1 << 20);
    DEVICE_CHECK(__cvta_shared_to_generic(__cvta_generic_to_shared(shared)) == shared);
    DEVICE_CHECK(shared != nullptr && __isShared(shared));
  }
  DEVICE_CHECK(opaque(static_cast<int*>(
                   __cvta_local_to_generic(__cvta_generic_to_local(opaque(locals)))))[0] == 40 + thread);
  DEVICE_CHECK(opaque(static_cast<int*>(
                   __cvta_constant_to_generic(__cvta_generic_to_constant(opaque(constants)))))[1] == 11);

  const int* parameter = opaque(table.values) + thread % 5;
  DEVICE_CHECK(second_of(parameter) == 51 + thread % 5);
  DEVICE_CHECK(__isGridConstant(parameter) && !__isGridConstant(opaque(globals)));

  const int last = dynamic_count - 1 - thread;
  DEVICE_CHECK(atomicAdd(opaque(dynamic_cells) + last, 1) == last + blockIdx.x + 2 * blockIdx.y);
  unsigned bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  DEVICE_CHECK(bytes == dynamic_count * sizeof(int));
}

int main() {
  constexpr int kBeyondLds = 17000;
  cudaFuncSetAttribute(visit, cudaFuncAttributeMaxDynamicSharedMemorySize, kBeyondLds * sizeof(int));
  for (const int count : {64, kBeyondLds}) {
    visit<<<dim3(2, 2), 64, count * sizeof(int)>>>(Table{{50, 51, 52, 53, 54, 55}}, count);
    FINISH(count == kBeyondLds ? "spilled shared memory" : "shared memory");
  }
  puts("PASS");
}
