// A warp for each row.
extern "C" __global__ void softmax(float* out, const float* in, int rows, int columns) {
  int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
  int lane = threadIdx.x % 32;
  if (row >= rows) return;
  in += row * columns;
  out += row * columns;
  float largest = -3.4e38f;
  for (int i = lane; i < columns; i += 32) largest = fmaxf(largest, in[i]);
  for (int mask = 16; mask > 0; mask >>= 1)
    largest = fmaxf(largest, __shfl_xor_sync(0xffffffff, largest, mask));
  float sum = 0.0f;
  for (int i = lane; i < columns; i += 32) sum += expf(in[i] - largest);
  for (int mask = 16; mask > 0; mask >>= 1) sum += __shfl_xor_sync(0xffffffff, sum, mask);
  for (int i = lane; i < columns; i += 32) out[i] = expf(in[i] - largest) / sum;
}
