// Blelloch's exclusive scan of two elements for each thread, in blocks of up to 256 threads.
extern "C" __global__ void tree_scan(int* out, const int* in) {
  __shared__ int tree[512];
  int tid = threadIdx.x;
  int n = 2 * blockDim.x;
  int base = blockIdx.x * n;
  tree[2 * tid] = in[base + 2 * tid];
  tree[2 * tid + 1] = in[base + 2 * tid + 1];
  int offset = 1;
  for (int active = n / 2; active > 0; active >>= 1) {
    __syncthreads();
    if (tid < active) tree[offset * (2 * tid + 2) - 1] += tree[offset * (2 * tid + 1) - 1];
    offset *= 2;
  }
  if (tid == 0) tree[n - 1] = 0;
  for (int active = 1; active < n; active *= 2) {
    offset >>= 1;
    __syncthreads();
    if (tid < active) {
      int left = offset * (2 * tid + 1) - 1, right = offset * (2 * tid + 2) - 1;
      int carried = tree[left];
      tree[left] = tree[right];
      tree[right] += carried;
    }
  }
  __syncthreads();
  out[base + 2 * tid] = tree[2 * tid];
  out[base + 2 * tid + 1] = tree[2 * tid + 1];
}
