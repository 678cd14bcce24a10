// STREAM's triad, in a grid-stride loop.
extern "C" __global__ void triad(double* __restrict__ a, const double* __restrict__ b,
                                 const double* __restrict__ c, double scalar, size_t n) {
  size_t stride = (size_t)gridDim.x * blockDim.x;
  for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride)
    a[i] = b[i] + scalar * c[i];
}
