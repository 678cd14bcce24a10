// Blocks of 16 by 16 threads, with a tile of each matrix in shared memory.
extern "C" __global__ void gemm_tiled(float* c, const float* a, const float* b, int m, int n, int k) {
  __shared__ float a_tile[16][16];
  __shared__ float b_tile[16][16];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * 16 + ty, column = blockIdx.x * 16 + tx;
  float sum = 0.0f;
  for (int first = 0; first < k; first += 16) {
    a_tile[ty][tx] = row < m && first + tx < k ? a[row * k + first + tx] : 0.0f;
    b_tile[ty][tx] = column < n && first + ty < k ? b[(first + ty) * n + column] : 0.0f;
    __syncthreads();
    for (int i = 0; i < 16; i++) sum += a_tile[ty][i] * b_tile[i][tx];
    __syncthreads();
  }
  if (row < m && column < n) c[row * n + column] = sum;
}
