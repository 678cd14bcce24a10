// Weights and activations of 8 bits, four to a word, with a scale for each row. A warp takes a row.
extern "C" __global__ void matvec_q8(float* y, const int* weights, const float* scales, const int* x,
                                     int rows, int words) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  int lane = threadIdx.x % 32;
  if (row >= rows) return;
  const int* weight_row = weights + (size_t)row * words;
  int sum = 0;
  for (int i = lane; i < words; i += 32) sum = __dp4a(weight_row[i], x[i], sum);
  for (int mask = 16; mask > 0; mask >>= 1) sum += __shfl_xor_sync(0xffffffff, sum, mask);
  if (lane == 0) y[row] = scales[row] * sum;
}
