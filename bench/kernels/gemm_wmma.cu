#include <mma.h>

// Tiles of 128 by 64, of which each of four warps keeps 32 rows. All three matrices lie row by row.
extern "C" __global__ void __launch_bounds__(128)
    gemm_wmma(float* __restrict__ c, const half* __restrict__ a, const half* __restrict__ b, int n, int k) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half a_tile[128][40];
  __shared__ __align__(32) half b_tile[32][72];
  int t = threadIdx.x, first_row = t / 32 * 32;
  a += blockIdx.y * 128 * k;
  b += blockIdx.x * 64;
  c += (blockIdx.y * 128 + first_row) * n + blockIdx.x * 64;
  fragment<accumulator, 16, 16, 16, float> sums[2][4];
#pragma unroll
  for (int i = 0; i < 8; i++) fill_fragment(sums[i / 4][i % 4], 0);
  for (int first = 0; first < k; first += 32) {
#pragma unroll
    for (int part = 0; part < 4; part++) {
      int row = t / 4 + 32 * part;
      *(uint4*)&a_tile[row][t % 4 * 8] = *(const uint4*)&a[row * k + first + t % 4 * 8];
    }
#pragma unroll
    for (int part = 0; part < 2; part++) {
      int row = t / 8 + 16 * part;
      *(uint4*)&b_tile[row][t % 8 * 8] = *(const uint4*)&b[(first + row) * n + t % 8 * 8];
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < 32; step += 16) {
      fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
      fragment<matrix_b, 16, 16, 16, half, row_major> columns;
      for (int y = 0; y < 2; y++) load_matrix_sync(rows[y], &a_tile[first_row + 16 * y][step], 40);
#pragma unroll
      for (int x = 0; x < 4; x++) {
        load_matrix_sync(columns, &b_tile[step][16 * x], 72);
        for (int y = 0; y < 2; y++) mma_sync(sums[y][x], rows[y], columns, sums[y][x]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 8; i++) {
    store_matrix_sync(c + i / 4 * 16 * n + i % 4 * 16, sums[i / 4][i % 4], n, mem_row_major);
  }
}
