extern "C" __global__ void __launch_bounds__(128)
    gemm_wmma(float* __restrict__ c, const _Float16* __restrict__ a, const _Float16* __restrict__ b, int n,
              int k) {
  matrix_gemm<false>(c, a, b, n, k);
}
