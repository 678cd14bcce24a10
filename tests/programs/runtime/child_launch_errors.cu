// A bad launch from a kernel sets that thread's last error and no other's, and the context goes on working.
// nvcc: -rdc=true
#include "../check.h"

__global__ void child(int* count) { atomicAdd(count, 1); }
__global__ void __launch_bounds__(32) narrow(int* count) { atomicAdd(count, 1000); }

__device__ __noinline__ void launch_for(int thread, int* count) {
  if (thread == 7) {
    narrow<<<1, 64>>>(count);
  } else {
    child<<<1, thread == 40 ? 4096 : 1, thread == 9 ? 60 << 10 : 0>>>(count);
  }
}

__global__ void parent(int* count, int* errors) {
  launch_for(threadIdx.x, count);
  __syncthreads();
  errors[threadIdx.x] = cudaGetLastError();
  errors[64 + threadIdx.x] = cudaGetLastError();
}

__global__ void flood(int* count, int* refused) {
  child<<<1, 1, 0, cudaStreamFireAndForget>>>(count);
  if (cudaGetLastError() == cudaErrorLaunchPendingCountExceeded) atomicAdd(refused, 1);
}

// The device cannot know that this will not compile.
__global__ void untranslatable() { cudaDeviceGetLimit(nullptr, cudaLimitStackSize); }
__global__ void launch_untranslatable(int* count) {
  untranslatable<<<1, 1>>>();
  child<<<1, 1>>>(count);
}

int main() {
  int* errors = upload(std::vector<int>(128));
  for (const bool has_opted_in : {false, true}) {
    int* count = upload(std::vector<int>(1));
    if (has_opted_in) OK(cudaFuncSetAttribute(child, cudaFuncAttributeMaxDynamicSharedMemorySize, 60 << 10));
    parent<<<1, 64>>>(count, errors);
    EXPECT(download(count, 1)[0] == (has_opted_in ? 62 : 61));
    const auto got = download(errors, 128);
    for (int at = 0; at < 128; ++at)
      EXPECT((got[at] != 0) == (at == 7 || at == 40 || (at == 9 && !has_opted_in)));
  }

  OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 100));
  int* counts = upload(std::vector<int>(2));
  flood<<<3, 64>>>(counts, counts + 1);
  EXPECT((download(counts, 2) == std::vector<int>{100, 92}));

  launch_untranslatable<<<1, 1>>>(counts);
  EXPECT(cudaDeviceSynchronize() == cudaErrorNotSupported && cudaGetLastError() == cudaErrorNotSupported);
  OK(cudaDeviceSynchronize());
  EXPECT(download(counts, 1)[0] == 101);
  return pass();
}
