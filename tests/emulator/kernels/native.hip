// Kernels that the tests run through HIP. They are one file because each compilation takes seconds.
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long;

#define KERNEL extern "C" __global__ __attribute__((amdgpu_flat_work_group_size(1, 256))) void
#define SHARED_CODE __device__ inline

SHARED_CODE u32 global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

#include "arithmetic.hip"
#include "lanes.hip"
#include "matrix.hip"
#include "memory.hip"
