// One partial sum for each block, with warp shuffles.
__device__ inline float sum_into_first_lane(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  return value;
}

extern "C" __global__ void dot_product(float* sums, const float* a, const float* b, int n) {
  __shared__ float warp_sums[32];
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  sum = sum_into_first_lane(sum);
  if (lane == 0) warp_sums[warp] = sum;
  __syncthreads();
  if (warp == 0) {
    sum = sum_into_first_lane(lane < blockDim.x / 32 ? warp_sums[lane] : 0.0f);
    if (lane == 0) sums[blockIdx.x] = sum;
  }
}
