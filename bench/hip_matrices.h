// The tensor-core GEMMs with AMD's builtins: the same tiles, shared among waves instead of warps.
#if defined(__GFX9__)
constexpr int kLanes = 64, kRun = 4, kSums = 4;
#define MULTIPLY(a, b, sums) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sums, 0, 0, 0)
#define ROW_OF_SUM(group, i) (4 * (group) + (i))
#elif defined(__GFX11__)
constexpr int kLanes = 32, kRun = 16, kSums = 8;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#define ROW_OF_SUM(group, i) (2 * (i) + (group))
#elif defined(__GFX12__)
constexpr int kLanes = 32, kRun = 8, kSums = 8;
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#define ROW_OF_SUM(group, i) (8 * (group) + (i))
#endif

#ifdef MULTIPLY
using Factor = _Float16 __attribute__((ext_vector_type(kRun), aligned(kRun == 4 ? 8 : 16)));
using Sums = float __attribute__((ext_vector_type(kSums)));

template <bool kColumnsOfBAreContiguous>
__device__ void matrix_gemm(float* __restrict__ c, const _Float16* __restrict__ a,
                            const _Float16* __restrict__ b, int n, int k) {
  constexpr int kDown = kLanes / 16;
  __shared__ __align__(32) _Float16 a_tile[128][40];
  __shared__ __align__(
      32) _Float16 b_tile[kColumnsOfBAreContiguous ? 64 : 32][kColumnsOfBAreContiguous ? 40 : 72];
  unsigned t = threadIdx.x, line = t % 16, group = t % kLanes / 16, first_row = t / kLanes * kLanes;
  a += blockIdx.y * 128 * k;
  b += blockIdx.x * 64 * (kColumnsOfBAreContiguous ? k : 1);
  c += (blockIdx.y * 128 + first_row) * n + blockIdx.x * 64 + line;
  Sums sums[kDown][4] = {};
  for (int first = 0; first < k; first += 32) {
#pragma unroll
    for (int part = 0; part < 4; part++) {
      int row = t / 4 + 32 * part;
      *(uint4*)&a_tile[row][t % 4 * 8] = *(const uint4*)&a[row * k + first + t % 4 * 8];
      if (part >= 2) continue;
      if constexpr (kColumnsOfBAreContiguous) {
        *(uint4*)&b_tile[row][t % 4 * 8] = *(const uint4*)&b[row * k + first + t % 4 * 8];
      } else {
        row = t / 8 + 16 * part;
        *(uint4*)&b_tile[row][t % 8 * 8] = *(const uint4*)&b[(first + row) * n + t % 8 * 8];
      }
    }
    __syncthreads();
#pragma unroll
    for (int step = 0; step < 32; step += 16) {
      unsigned depth = step + group * kRun % 16;
      Factor rows[kDown], columns;
      for (int y = 0; y < kDown; y++) rows[y] = *(const Factor*)&a_tile[first_row + 16 * y + line][depth];
#pragma unroll
      for (int x = 0; x < 4; x++) {
        if constexpr (kColumnsOfBAreContiguous) {
          columns = *(const Factor*)&b_tile[16 * x + line][depth];
        } else {
          for (int i = 0; i < kRun; i++) columns[i] = b_tile[depth + i][16 * x + line];
        }
        for (int y = 0; y < kDown; y++) sums[y][x] = MULTIPLY(rows[y], columns, sums[y][x]);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < kDown * kSums; i++) {
    float* row = c + (i / kSums * 16 + ROW_OF_SUM(group, i % kSums)) * n;
    for (int x = 0; x < 4; x++) row[16 * x] = sums[i / kSums][x][i % kSums];
  }
}
#endif
