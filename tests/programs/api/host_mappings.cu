// The host's memory, mapped by hand in two pieces, as XGBoost does for its pinned buffers.
#include <cuda.h>

#include <algorithm>

#include "../check.h"

__global__ void add_one(unsigned* words) { words[threadIdx.x] += 1; }

int main() {
  OK(cudaFree(nullptr));
  const CUmemAllocationProp properties{
      CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0}};
  const CUmemAccessDesc access[] = {{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                                    {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
  size_t piece;
  CUdeviceptr start;
  CUmemGenericAllocationHandle handles[2];
  OK(cuMemGetAllocationGranularity(&piece, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED));
  OK(cuMemAddressReserve(&start, 2 * piece, 0, 0, 0));
  const auto map = [&](int first) {
    for (int index = 0; index < 2; ++index)
      OK(cuMemMap(start + index * piece, piece, 0, handles[first ^ index], 0));
    OK(cuMemSetAccess(start, 2 * piece, access, 2));
  };
  for (auto& handle : handles) OK(cuMemCreate(&handle, piece, &properties, 0));
  map(0);
  unsigned long long flags;
  OK(cuMemGetAccess(&flags, &properties.location, start));
  EXPECT(flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  EXPECT(cuMemHostUnregister(reinterpret_cast<void*>(start)) != CUDA_SUCCESS);

  unsigned* const middle = reinterpret_cast<unsigned*>(start + piece);
  auto want = numbers<unsigned>(64, 1000);
  unsigned* on_device = upload(want);
  OK(cudaMemcpyAsync(middle - 32, on_device, 256, cudaMemcpyDeviceToHost));
  OK(cudaMemcpyAsync(middle + 32, on_device, 256, cudaMemcpyDefault));
  add_one<<<1, 64>>>(middle - 32);
  OK(cudaDeviceSynchronize());
  EXPECT(std::equal(want.begin(), want.end(), middle + 32));
  for (unsigned& word : want) ++word;
  EXPECT(std::equal(want.begin(), want.end(), middle - 32));
  OK(cudaMemcpy(on_device, middle - 32, 256, cudaMemcpyDefault));
  EXPECT(download(on_device, 64) == want);

  // The contents go with the handles.
  OK(cuMemUnmap(start, 2 * piece));
  map(1);
  EXPECT(*reinterpret_cast<unsigned*>(start) == want[32]);
  OK(cuMemUnmap(start, 2 * piece));
  for (const auto handle : handles) OK(cuMemRelease(handle));
  OK(cuMemAddressFree(start, 2 * piece));
  return pass();
}
