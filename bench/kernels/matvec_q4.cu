// Weights of 4 bits, in groups of 32 that share a half-precision scale. A warp takes a row.
#include <cuda_fp16.h>

struct Q4Group {
  __half scale;
  unsigned char nibbles[16];
};

extern "C" __global__ void matvec_q4(float* __restrict__ y, const Q4Group* __restrict__ weights,
                                     const float* __restrict__ x, int rows, int columns) {
  int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  int groups = columns / 32;
  float sum = 0.0f;
  for (int g = threadIdx.x; g < groups; g += 32) {
    const Q4Group* group = &weights[row * groups + g];
    float partial = 0.0f;
#pragma unroll
    for (int i = 0; i < 16; i++) {
      int both = group->nibbles[i];
      partial += ((both & 15) - 8) * x[32 * g + i] + ((both >> 4) - 8) * x[32 * g + 16 + i];
    }
    sum += __half2float(group->scale) * partial;
  }
  for (int mask = 16; mask > 0; mask >>= 1) sum += __shfl_xor_sync(0xffffffff, sum, mask);
  if (threadIdx.x == 0) y[row] = sum;
}
