// Checks a program whose device code is linked, so that only its object's fatbin has PTX; and device printf.
// nvcc: -rdc=true -arch=sm_80
#include "../check.h"

__device__ int offset = 5;
__device__ __noinline__ int shifted(int value) { return value + offset; }

__global__ void shift(int* values) {
  values[threadIdx.x] = shifted(values[threadIdx.x]);
  if (threadIdx.x == 0) printf("%s %d\n", "shifted to", values[0]);
}

int main() {
  int* values = upload(std::vector<int>{1, 2});
  shift<<<1, 2>>>(values);
  EXPECT(download(values, 2) == std::vector<int>({6, 7}));
  return pass();
}
