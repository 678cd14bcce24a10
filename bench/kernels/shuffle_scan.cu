// An inclusive scan of each block, with warp shuffles.
__device__ inline int scan_warp(int value, int lane) {
  for (int offset = 1; offset < 32; offset *= 2) {
    int before = __shfl_up_sync(0xffffffff, value, offset);
    if (lane >= offset) value += before;
  }
  return value;
}

extern "C" __global__ void shuffle_scan(int* out, const int* in, int n) {
  __shared__ int totals[32];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int lane = threadIdx.x & 31, warp = threadIdx.x >> 5;
  int value = scan_warp(i < n ? in[i] : 0, lane);
  if (lane == 31) totals[warp] = value;
  __syncthreads();
  if (warp == 0) totals[lane] = scan_warp(lane < blockDim.x / 32 ? totals[lane] : 0, lane);
  __syncthreads();
  if (warp > 0) value += totals[warp - 1];
  if (i < n) out[i] = value;
}
