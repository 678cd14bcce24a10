#include <cuda_fp16.h>

__device__ inline void load_four_tiles(unsigned (&words)[4], const half* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(unsigned(__cvta_generic_to_shared(row))));
}

__device__ inline void multiply_tiles(float (&sums)[4], const unsigned* a, const unsigned* b) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// Tiles of 128 by 64, of which each of four warps keeps 32 rows. B lies column by column.
extern "C" __global__ void __launch_bounds__(128)
    gemm_mma(float* __restrict__ c, const half* __restrict__ a, const half* __restrict__ b, int n, int k) {
  __shared__ __align__(16) half a_tile[128][40];
  __shared__ __align__(16) half b_tile[64][40];
  int t = threadIdx.x, lane = t % 32, first_row = t / 32 * 32;
  a += blockIdx.y * 128 * k;
  b += blockIdx.x * 64 * k;
  c += (blockIdx.y * 128 + first_row + lane / 4) * n + blockIdx.x * 64 + lane % 4 * 2;
  float sums[2][8][4] = {};
  for (int first = 0; first < k; first += 32) {
#pragma unroll
    for (int part = 0; part < 4; part++) {
      int row = t / 4 + 32 * part;
      *(uint4*)&a_tile[row][t % 4 * 8] = *(const uint4*)&a[row * k + first + t % 4 * 8];
      if (part < 2) *(uint4*)&b_tile[row][t % 4 * 8] = *(const uint4*)&b[row * k + first + t % 4 * 8];
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < 32; step += 16) {
      unsigned rows[2][4], columns[4];
      for (int y = 0; y < 2; y++) {
        load_four_tiles(rows[y], &a_tile[first_row + 16 * y + lane % 16][step + lane / 16 * 8]);
      }
#pragma unroll
      for (int x = 0; x < 8; x += 2) {
        load_four_tiles(columns, &b_tile[8 * x + lane / 16 * 8 + lane % 8][step + lane / 8 % 2 * 8]);
        for (int y = 0; y < 2; y++) {
          multiply_tiles(sums[y][x], rows[y], columns);
          multiply_tiles(sums[y][x + 1], rows[y], columns + 2);
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 32; i++) {
    const float* pair = &sums[i / 16][i % 8][i / 8 % 2 * 2];
    *(float2*)&c[i / 8 * 8 * n + i % 8 * 8] = make_float2(pair[0], pair[1]);
  }
}
