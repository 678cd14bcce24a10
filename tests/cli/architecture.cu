extern "C" __global__ void store_architecture(int* cell) {
#ifdef __CUDA_ARCH__
  *cell = __CUDA_ARCH__ / 10;
#endif
}

// The kernel's architecture, such as 90, or else the negated error.
extern "C" int architecture() {
  int* cell = nullptr;
  cudaMallocManaged(&cell, sizeof *cell);
  store_architecture<<<1, 1>>>(cell);
  const int error = cudaGetLastError();
  cudaDeviceSynchronize();
  return error == 0 ? *cell : -error;
}
