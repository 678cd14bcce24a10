extern "C" __global__ void __launch_bounds__(128)
    gemm_mma(float* __restrict__ c, const _Float16* __restrict__ a, const _Float16* __restrict__ b, int n,
             int k) {
  matrix_gemm<true>(c, a, b, n, k);
}
