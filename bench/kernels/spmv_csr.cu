// A thread for each row.
extern "C" __global__ void spmv_csr(int rows, const int* row_start, const int* columns, const float* values,
                                    const float* x, float* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0.0f;
  for (int j = row_start[row]; j < row_start[row + 1]; j++) sum += values[j] * x[columns[j]];
  y[row] = sum;
}
