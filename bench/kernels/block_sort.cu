// A merge sort of each block's keys in shared memory: each key finds its rank in the neighbouring run.
extern "C" __global__ void block_sort(unsigned* keys) {
  __shared__ unsigned runs[1024];
  int tid = threadIdx.x;
  int i = blockIdx.x * blockDim.x + tid;
  runs[tid] = keys[i];
  __syncthreads();
  for (int width = 1; width < blockDim.x; width *= 2) {
    unsigned key = runs[tid];
    int start = tid & ~(2 * width - 1);
    bool is_left = (tid & width) == 0;
    const unsigned* other = runs + start + (is_left ? width : 0);
    int low = 0, high = width;
    while (low < high) {
      int middle = (low + high) / 2;
      if (is_left ? other[middle] < key : other[middle] <= key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    __syncthreads();
    runs[start + (tid & (width - 1)) + low] = key;
    __syncthreads();
  }
  keys[i] = runs[tid];
}
