#include <unistd.h>

#include <memory>

#include "fixtures.h"

namespace {

using Words = std::vector<uint32_t>;

template <class T>
T pointer_attribute(CUpointer_attribute attribute, CUdeviceptr address) {
  T value{};
  OK(cuPointerGetAttribute(&value, attribute, address));
  return value;
}

}  // namespace

TEST_CASE_METHOD(InContext, "every form of copy moves its bytes") {
  const CUdeviceptr from = to_device(Words{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13});
  const CUdeviceptr to = to_device(Words(13));
  const uint32_t fifth = 5;
  OK(cuMemcpy(to, from, 4));
  OK(cuMemcpyAsync(to + 4, from + 4, 4, nullptr));
  OK(cuMemcpyDtoD(to + 8, from + 8, 4));
  OK(cuMemcpyDtoDAsync(to + 12, from + 12, 4, nullptr));
  OK(cuMemcpyHtoDAsync(to + 16, &fifth, 4, nullptr));
  OK(cuMemcpyPeer(to + 20, context, from + 20, context, 4));
  OK(cuMemcpyPeerAsync(to + 24, context, from + 24, context, 4, nullptr));
  const auto word = [&]<class Box>(Box box, size_t index) {
    box.srcMemoryType = box.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    box.srcDevice = from;
    box.dstDevice = to;
    box.srcXInBytes = box.dstXInBytes = 4 * index;
    box.WidthInBytes = 4;
    box.Height = 1;
    return std::make_unique<Box>(box);
  };
  OK(cuMemcpy2D(word(CUDA_MEMCPY2D{}, 7).get()));
  OK(cuMemcpy2DUnaligned(word(CUDA_MEMCPY2D{}, 8).get()));
  OK(cuMemcpy2DAsync(word(CUDA_MEMCPY2D{}, 9).get(), nullptr));
  OK(cuMemcpy3D(word(CUDA_MEMCPY3D{.Depth = 1}, 10).get()));
  OK(cuMemcpy3DAsync(word(CUDA_MEMCPY3D{.Depth = 1}, 11).get(), nullptr));
  OK(cuMemcpy3DPeer(word(CUDA_MEMCPY3D_PEER{.Depth = 1}, 12).get()));
  FAILS(cuMemcpy3DPeerAsync(word(CUDA_MEMCPY3D_PEER{.Depth = 1}, 13).get(), nullptr),
        CUDA_ERROR_INVALID_VALUE);
  Words host(13);
  OK(cuMemcpyDtoHAsync(host.data(), to, 52, nullptr));
  OK(cuCtxSynchronize());
  CHECK(host == to_host<uint32_t>(from, 13));
  FAILS(cuMemcpyDtoH(host.data(), to + 1, 52), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(host.data()), &fifth, 4), CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(InContext, "every form of fill writes its elements") {
  const CUdeviceptr to = to_device(Words(12));
  OK(cuMemsetD8(to, 1, 1));
  OK(cuMemsetD8Async(to + 1, 2, 2, nullptr));
  OK(cuMemsetD16(to + 4, 3, 1));
  OK(cuMemsetD16Async(to + 6, 4, 1, nullptr));
  OK(cuMemsetD32(to + 8, 5, 1));
  OK(cuMemsetD32Async(to + 12, 6, 1, nullptr));
  OK(cuMemsetD2D8(to + 16, 16, 7, 1, 2));
  OK(cuMemsetD2D8Async(to + 17, 16, 8, 1, 2, nullptr));
  OK(cuMemsetD2D16(to + 20, 16, 9, 1, 2));
  OK(cuMemsetD2D16Async(to + 22, 16, 10, 1, 2, nullptr));
  OK(cuMemsetD2D32(to + 24, 16, 11, 1, 2));
  OK(cuMemsetD2D32Async(to + 28, 16, 12, 1, 2, nullptr));
  CHECK(to_host<uint32_t>(to, 12) ==
        Words{0x020201, 0x40003, 5, 6, 0x807, 0xa0009, 11, 12, 0x807, 0xa0009, 11, 12});
  FAILS(cuMemsetD32(to + 2, 0, 1), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuMemsetD16(to, 0, 25), CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(InContext, "pointers tell what they point into") {
  CUdeviceptr pitched = 0;
  CUdeviceptr managed = 0;
  size_t pitch = 0;
  FAILS(cuMemAlloc(&pitched, 0), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuMemAllocPitch(&pitched, &pitch, 10, 2, 3), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemAllocPitch(&pitched, &pitch, 10, 2, 4));
  OK(cuMemAllocManaged(&managed, 8, CU_MEM_ATTACH_GLOBAL));
  CUdeviceptr base = 0;
  size_t size = 0;
  OK(cuMemGetAddressRange(&base, &size, pitched + 5));
  CHECK((base == pitched && size == 2 * pitch));
  CHECK(pointer_attribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, pitched + 5) == pitched);
  CHECK(pointer_attribute<CUdeviceptr>(CU_POINTER_ATTRIBUTE_HOST_POINTER, managed + 4) == managed + 4);
  CHECK(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_IS_MANAGED, managed) == 1);
  FAILS(cuPointerGetAttribute(&base, CU_POINTER_ATTRIBUTE_HOST_POINTER, pitched), CUDA_ERROR_INVALID_VALUE);
  const unsigned yes = 1;
  OK(cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, pitched));
  CHECK(pointer_attribute<unsigned>(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, pitched) == 1);
  unsigned type = 9;
  void* result = &type;
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  FAILS(cuPointerGetAttribute(&type, attribute, reinterpret_cast<CUdeviceptr>(&type)),
        CUDA_ERROR_INVALID_VALUE);
  OK(cuPointerGetAttributes(1, &attribute, &result, reinterpret_cast<CUdeviceptr>(&type)));
  CHECK(type == 0);
}

TEST_CASE_METHOD(InContext, "streams wait for words in device memory, and write them") {
  const CUdeviceptr words = to_device<uint64_t>({0xfffffffe, 0, 0});
  CUstream waiter = nullptr;
  CUstream writer = nullptr;
  OK(cuStreamCreate(&waiter, CU_STREAM_NON_BLOCKING));
  OK(cuStreamCreate(&writer, CU_STREAM_NON_BLOCKING));
  OK(cuCtxSynchronize());
  // The comparison wraps: 0xfffffffe comes before 1.
  OK(cuStreamWaitValue32(waiter, words, 1, CU_STREAM_WAIT_VALUE_GEQ));
  OK(cuStreamWaitValue64(waiter, words + 8, uint64_t{1} << 40, CU_STREAM_WAIT_VALUE_AND));
  OK(cuStreamWriteValue64(waiter, words + 16, 9, 0));
  OK(cuStreamWriteValue64(writer, words + 8, uint64_t{3} << 40, 0));
  OK(cuStreamSynchronize(writer));
  usleep(20000);
  FAILS(cuStreamQuery(waiter), CUDA_ERROR_NOT_READY);
  CUstreamBatchMemOpParams write{
      .writeValue = {.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32, .address = words, .value = 2}};
  OK(cuStreamBatchMemOp(writer, 1, &write, 0));
  OK(cuStreamSynchronize(waiter));
  CHECK(to_host<uint64_t>(words, 3) == std::vector<uint64_t>{2, uint64_t{3} << 40, 9});
  FAILS(cuStreamWaitValue64(waiter, words + 4, 0, 0), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuStreamWriteValue32(waiter, 0, 0, 0), CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(InContext, "a reservation costs only addresses, and each part can be mapped again") {
  constexpr size_t kSize = size_t{1} << 40, kPage = 2 << 20;
  const CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr range = 0, again = 0;
  CUmemGenericAllocationHandle handle = 0;
  OK(cuMemAddressReserve(&range, kSize, 0, 0, 0));
  OK(cuMemCreate(&handle, kPage, &properties, 0));
  const CUdeviceptr last = range + kSize - kPage;
  for (const unsigned value : {1, 2}) {
    unsigned found = 0;
    OK(cuMemMap(last, kPage, 0, handle, 0));
    OK(cuMemSetAccess(last, kPage, &access, 1));
    OK(cuMemsetD32(last, value, 1));
    OK(cuMemcpyDtoH(&found, last, sizeof found));
    CHECK(found == value);
    OK(cuMemUnmap(last, kPage));
  }
  OK(cuMemRelease(handle));
  OK(cuMemAddressFree(range, kSize));
  OK(cuMemAddressReserve(&again, kPage, 0, last, 0));
  CHECK(again == last);
  OK(cuMemAddressFree(again, kPage));
}

TEST_CASE_METHOD(InContext, "physical memory is mapped, aliased and shared by descriptor") {
  const CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED,
                                       CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                                       {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t page = 0;
  CUdeviceptr range = 0;
  CUmemGenericAllocationHandle handles[3] = {};
  OK(cuMemGetAllocationGranularity(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  OK(cuMemAddressReserve(&range, 4 * page, 8 * page, 0, 0));
  CHECK(range % (8 * page) == 0);
  FAILS(cuMemCreate(&handles[0], page + 1, &properties, 0), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemCreate(&handles[0], page, &properties, 0));
  OK(cuMemCreate(&handles[1], page, &properties, 0));
  int descriptor = -1;
  OK(cuMemExportToShareableHandle(&descriptor, handles[0], CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
  OK(cuMemImportFromShareableHandle(&handles[2], reinterpret_cast<void*>(intptr_t{descriptor}),
                                    CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
  close(descriptor);
  for (size_t index = 0; index < 3; ++index) {
    OK(cuMemMap(range + index * page, page, 0, handles[index], 0));
    FAILS(cuMemMap(range + index * page, page, 0, handles[index], 0), CUDA_ERROR_INVALID_VALUE);
    OK(cuMemRelease(handles[index]));
  }
  FAILS(cuMemsetD8(range, 0, 1), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuMemSetAccess(range, 4 * page, &access, 1), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemSetAccess(range, 3 * page, &access, 1));
  unsigned long long flags = 0;
  OK(cuMemGetAccess(&flags, &properties.location, range + page));
  CHECK(flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);

  CHECK((to_host<uint32_t>(range, page / 2) == Words(page / 2)));
  OK(cuMemsetD32(range + page - 4, 5, 2));
  OK(launch_add(load_function(kAddPtx, "add"), range + page - 4, 1, 2));
  CHECK(to_host<uint32_t>(range + page - 4, 2) == Words{6, 6});
  CHECK(to_host<uint32_t>(range + 3 * page - 4, 1) == Words{6});
  FAILS(cuMemsetD32(range + 3 * page - 4, 5, 2), CUDA_ERROR_INVALID_VALUE);

  CUmemAllocationProp found{};
  OK(cuMemRetainAllocationHandle(&handles[2], reinterpret_cast<void*>(range + 1)));
  OK(cuMemGetAllocationPropertiesFromHandle(&found, handles[2]));
  CHECK((handles[2] == handles[0] && found.requestedHandleTypes == properties.requestedHandleTypes));
  OK(cuMemRelease(handles[2]));
  FAILS(cuMemAddressFree(range, 4 * page), CUDA_ERROR_INVALID_VALUE);
  FAILS(cuMemUnmap(range, page / 2), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemUnmap(range, 3 * page));
  OK(cuMemAddressFree(range, 4 * page));
}

TEST_CASE_METHOD(InContext, "a pool that was made for sharing travels as a descriptor") {
  constexpr auto kByDescriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
  const CUmemPoolProps properties{
      CU_MEM_ALLOCATION_TYPE_PINNED, kByDescriptor, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemoryPool pools[2] = {};
  int descriptor = -1;
  OK(cuDeviceGetDefaultMemPool(&pools[0], 0));
  FAILS(cuMemPoolExportToShareableHandle(&descriptor, pools[0], kByDescriptor, 0), CUDA_ERROR_INVALID_VALUE);
  OK(cuMemPoolCreate(&pools[0], &properties));
  OK(cuMemPoolExportToShareableHandle(&descriptor, pools[0], kByDescriptor, 0));
  OK(cuMemPoolImportFromShareableHandle(&pools[1], reinterpret_cast<void*>(intptr_t{descriptor}),
                                        kByDescriptor, 0));
  close(descriptor);
  CUdeviceptr memory = 0;
  FAILS(cuMemAllocFromPoolAsync(&memory, 4, pools[1], nullptr), CUDA_ERROR_INVALID_VALUE);
  for (CUmemoryPool pool : pools) OK(cuMemPoolDestroy(pool));
}
