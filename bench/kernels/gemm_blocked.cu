// Tiles of 64 by 64, of which each of 256 threads keeps 4 by 4 in registers. The sizes are multiples of 64.
extern "C" __global__ void __launch_bounds__(256)
    gemm_blocked(float* __restrict__ c, const float* __restrict__ a, const float* __restrict__ b, int m,
                 int n, int k) {
  __shared__ float a_tile[16][64];
  __shared__ float b_tile[16][64];
  int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
  a += blockIdx.y * 64 * k;
  b += blockIdx.x * 64;
  c += blockIdx.y * 64 * n + blockIdx.x * 64;
  float sums[4][4] = {};
  for (int first = 0; first < k; first += 16) {
#pragma unroll
    for (int part = 0; part < 4; part++) {
      int i = threadIdx.x + 256 * part;
      a_tile[i % 16][i / 16] = a[i / 16 * k + first + i % 16];
      b_tile[i / 64][i % 64] = b[(first + i / 64) * n + i % 64];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 16; i++) {
      for (int y = 0; y < 4; y++) {
        for (int x = 0; x < 4; x++) sums[y][x] += a_tile[i][4 * ty + y] * b_tile[i][4 * tx + x];
      }
    }
    __syncthreads();
  }
  for (int y = 0; y < 4; y++) {
    for (int x = 0; x < 4; x++) c[(4 * ty + y) * n + 4 * tx + x] = sums[y][x];
  }
}
