// Checks that a kernel can use registered host memory through its host address. CUDA promises that only where
// cudaDevAttrCanUseHostPointerForRegisteredMem is set, but programs written on NVIDIA's Linux drivers do not
// ask.
#include "../check.h"

__global__ void add_index(int* cells) { cells[threadIdx.x] += threadIdx.x; }

int main() {
  constexpr size_t kBytes = 8192;
  int* cells = static_cast<int*>(std::aligned_alloc(4096, kBytes));
  for (int i = 0; i < 64; ++i) cells[i] = 100;
  OK(cudaHostRegister(cells, kBytes, cudaHostRegisterMapped));

  int* alias;
  OK(cudaHostGetDevicePointer(&alias, cells, 0));
  add_index<<<1, 64>>>(alias);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 64; ++i) EXPECT(cells[i] == 100 + i);

  int promised;
  OK(cudaDeviceGetAttribute(&promised, cudaDevAttrCanUseHostPointerForRegisteredMem, 0));
  std::printf("attribute %d, addresses %s\n", promised, alias == cells ? "equal" : "differ");
  add_index<<<1, 64>>>(cells);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 64; ++i) EXPECT(cells[i] == 100 + 2 * i);
  OK(cudaHostUnregister(cells));
  return pass();
}
