// nvcc: -gencode arch=compute_80,code=sm_80
#include "../check.h"

__global__ void store(int* cell) { *cell = 1; }

int main() {
  store<<<1, 1>>>(upload(std::vector<int>(1)));
  std::puts(cudaGetErrorName(cudaGetLastError()));
}
