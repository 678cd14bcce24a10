// `index / 32` is the same all through a warp only until the index overflows. In the second block it is
// negative, so that lane 0 takes one side of the branch, and the others meet it from the other.
#include "../check.h"

__global__ void swap_neighbours(int* out) {
  const int index = blockIdx.x * 0x80000000U + threadIdx.x;
  int* mine = out + blockIdx.x * 256 + threadIdx.x;
  if (index / 32 % 2 == 0) {
    atomicAdd(mine, __shfl_xor_sync(~0U, threadIdx.x + 100, 1));
  } else {
    *mine = __shfl_xor_sync(~0U, threadIdx.x + 100, 1, 16);
  }
}

int main() {
  int* out = upload(std::vector<int>(512));
  swap_neighbours<<<2, 256>>>(out);
  const auto got = download(out, 512);
  for (int thread = 0; thread < 512; ++thread) EXPECT(got[thread] == (thread % 256 ^ 1) + 100);
  return pass();
}
