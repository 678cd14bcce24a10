// nvcc: -rdc=true
// 512 threads launch one small child each. An unrelated kernel in the module takes a 3,600-byte argument.
// Valid by: cudaDeviceSetLimit in cuda_runtime_api.h: cudaLimitDevRuntimePendingLaunchCount counts
// outstanding launches, 2,048 by default. It says nothing of their parameters, or of other kernels'.
#include "../check.h"

struct Settings {
  int values[900];
};
__global__ void unrelated(Settings settings, int* out) { *out = settings.values[*out]; }
__global__ void child(int* count) { atomicAdd(count, 1); }
__global__ void parent(int* count) { child<<<1, 1, 0, cudaStreamFireAndForget>>>(count); }

int main() {
  size_t limit;
  OK(cudaDeviceGetLimit(&limit, cudaLimitDevRuntimePendingLaunchCount));
  EXPECT(limit >= 1024);
  int* count = upload(std::vector<int>(2));
  unrelated<<<1, 1>>>({}, count + 1);
  parent<<<4, 128>>>(count);
  OK(cudaDeviceSynchronize());
  const int ran = download(count, 1)[0];
  std::printf("%d of 512 children ran\n", ran);
  EXPECT(ran == 512);
  return pass();
}
