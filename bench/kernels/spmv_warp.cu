// A warp for each row, in double precision.
extern "C" __global__ void spmv_warp(int rows, const int* __restrict__ row_start,
                                     const int* __restrict__ columns, const double* __restrict__ values,
                                     const double* __restrict__ x, double* __restrict__ y) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  int lane = threadIdx.x % 32;
  if (row >= rows) return;
  double sum = 0.0;
  for (int j = row_start[row] + lane; j < row_start[row + 1]; j += 32) sum += values[j] * x[columns[j]];
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (lane == 0) y[row] = sum;
}
