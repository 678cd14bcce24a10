#include "fixtures.h"

namespace {

constexpr uint64_t kMegabyte = 1 << 20;

uint64_t pool_figure(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
  uint64_t value = 0;
  OK(cudaMemPoolGetAttribute(pool, attribute, &value));
  return value;
}

cudaMemPool_t new_pool(size_t max_bytes = 0) {
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                    .location = {cudaMemLocationTypeDevice, 0},
                                    .maxSize = max_bytes};
  cudaMemPool_t pool = nullptr;
  OK(cudaMemPoolCreate(&pool, &properties));
  return pool;
}

}  // namespace

TEST_CASE_METHOD(OnDevice, "a pool reuses memory only where stream order makes it safe") {
  cudaMemPool_t pool = new_pool();
  cudaStream_t other = new_stream();
  void* first = nullptr;
  void* again = nullptr;
  void* elsewhere = nullptr;
  {
    const Gate gate(stream);
    OK(cudaMallocFromPoolAsync(&first, kMegabyte, pool, stream));
    OK(cudaMemsetAsync(first, 1, kMegabyte, stream));
    OK(cudaFreeAsync(first, stream));
    OK(cudaMallocFromPoolAsync(&elsewhere, kMegabyte, pool, other));
    OK(cudaMallocFromPoolAsync(&again, kMegabyte, pool, stream));
  }
  CHECK(elsewhere != first);
  CHECK(again == first);
  CHECK(pool_figure(pool, cudaMemPoolAttrUsedMemCurrent) == 2 * kMegabyte);
  OK(cudaFree(elsewhere));
  OK(cudaFreeAsync(again, stream));
  FAILS(cudaFreeAsync(again, stream), cudaErrorInvalidValue);
  OK(cudaStreamSynchronize(stream));
  CHECK(pool_figure(pool, cudaMemPoolAttrReservedMemCurrent) == 0);
  CHECK(pool_figure(pool, cudaMemPoolAttrUsedMemHigh) == 2 * kMegabyte);
  OK(cudaMemPoolDestroy(pool));
}

TEST_CASE_METHOD(OnDevice, "a pool keeps memory up to its threshold, and no more than its limit") {
  cudaMemPool_t pool = new_pool(2 * kMegabyte);
  uint64_t threshold = UINT64_MAX;
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  FAILS(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &threshold), cudaErrorInvalidValue);
  void* memory = nullptr;
  FAILS(cudaMallocFromPoolAsync(&memory, 3 * kMegabyte, pool, stream), cudaErrorMemoryAllocation);
  OK(cudaMallocFromPoolAsync(&memory, kMegabyte, pool, stream));
  OK(cudaFreeAsync(memory, stream));
  OK(cudaStreamSynchronize(stream));
  CHECK(pool_figure(pool, cudaMemPoolAttrReservedMemCurrent) == 2 * kMegabyte);
  OK(cudaMemPoolTrimTo(pool, 0));
  CHECK(pool_figure(pool, cudaMemPoolAttrReservedMemCurrent) == 0);
  OK(cudaMemPoolDestroy(pool));
  FAILS(cudaMemPoolTrimTo(pool, 0), cudaErrorInvalidValue);
}

TEST_CASE_METHOD(OnDevice, "a device allocates from its current pool") {
  cudaMemLocation location{cudaMemLocationTypeDevice, 0};
  cudaMemPool_t usual = nullptr;
  cudaMemPool_t found = nullptr;
  OK(cudaDeviceGetDefaultMemPool(&usual, 0));
  OK(cudaMemGetDefaultMemPool(&found, &location, cudaMemAllocationTypePinned));
  CHECK(found == usual);
  FAILS(cudaMemPoolDestroy(usual), cudaErrorInvalidValue);

  cudaMemPool_t pool = new_pool();
  FAILS(cudaDeviceSetMemPool(1, pool), cudaErrorInvalidValue);
  OK(cudaDeviceSetMemPool(0, pool));
  OK(cudaMemGetMemPool(&found, &location, cudaMemAllocationTypePinned));
  CHECK(found == pool);
  void* memory = nullptr;
  OK(cudaMallocAsync(&memory, 4, stream));
  CHECK(pool_figure(pool, cudaMemPoolAttrUsedMemCurrent) == 4);
  OK(cudaMemSetMemPool(&location, cudaMemAllocationTypePinned, usual));
  OK(cudaDeviceGetMemPool(&found, 0));
  CHECK(found == usual);

  cudaMemAccessDesc peer{{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
  cudaMemAccessFlags flags{};
  OK(cudaMemPoolGetAccess(&flags, pool, &peer.location));
  CHECK(flags == cudaMemAccessFlagsProtNone);
  int can_access = 0;
  OK(cudaDeviceCanAccessPeer(&can_access, 1, 0));
  FAILS(cudaMemPoolSetAccess(pool, &peer, 1), can_access != 0 ? cudaSuccess : cudaErrorInvalidDevice);
  OK(cudaMemset(memory, 0, 4));
  OK(cudaDeviceSynchronize());
  OK(cudaSetDevice(can_access));
  OK(launch(kernels::add, 1, nullptr, memory, 6));
  CHECK(value_at(memory) == 6);
  // Its memory outlives a destroyed pool.
  OK(cudaMemPoolDestroy(pool));
  OK(cudaFree(memory));
}
