// The CUDA Programming Guide: whatever -ftz says, a float atomicAdd flushes in global memory and never in
// shared memory.
#include "../check.h"

__global__ void in_global(float* sum, float tiny) { atomicAdd(sum, tiny); }

// Its only other arithmetic flushes, as in a kernel built with -ftz=true or --use_fast_math.
__global__ void in_shared(float* out, float tiny, float two) {
  __shared__ float sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, tiny);
  __syncthreads();
  out[0] = sum;
  asm("mul.ftz.f32 %0, %1, %1;" : "=f"(out[1]) : "f"(two));
}

int main() {
  const float tiny = 1e-40f;
  float* out = upload(std::vector<float>(3));
  in_shared<<<1, 2>>>(out, tiny, 2);
  in_global<<<1, 1>>>(out + 2, tiny);
  const auto got = download(out, 3);
  std::printf("shared %g, global %g\n", got[0], got[2]);
  EXPECT(got[0] == 2 * tiny);
  EXPECT(got[2] == 0);
  return pass();
}
