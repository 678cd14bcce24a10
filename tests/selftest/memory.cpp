#include "tests/selftest/memory.h"

#include <cstdlib>

#include "support/arithmetic.h"

namespace transom::selftest {
namespace {

CUdeviceptr allocate_from_pool(size_t bytes) {
  CUdeviceptr address = 0;
  SUCCEED(cuMemAllocAsync(&address, bytes, nullptr));
  return address;
}

CUdeviceptr allocate_virtual(size_t bytes) {
  if (device_attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) == 0)
    throw Skipped("the GPU reports no virtual memory management");
  const CUmemLocation gpu{CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = gpu};
  size_t granule = 0;
  SUCCEED(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  bytes = align_up(bytes, granule);
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  SUCCEED(cuMemCreate(&handle, bytes, &properties, 0));
  SUCCEED(cuMemAddressReserve(&address, bytes, 0, 0, 0));
  SUCCEED(cuMemMap(address, bytes, 0, handle, 0));
  const CUmemAccessDesc access{gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  SUCCEED(cuMemSetAccess(address, bytes, &access, 1));
  return address;
}

CUdeviceptr allocate_managed(size_t bytes) {
  CUdeviceptr address = 0;
  SUCCEED(cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
  return address;
}

CUdeviceptr allocate_host(size_t bytes, unsigned flags) {
  void* address = nullptr;
  SUCCEED(cuMemHostAlloc(&address, bytes, CU_MEMHOSTALLOC_DEVICEMAP | flags));
  return reinterpret_cast<CUdeviceptr>(address);
}

CUdeviceptr allocate_registered(size_t bytes) {
  constexpr size_t kPage = 4096;
  bytes = align_up(bytes, kPage);
  void* pages = std::aligned_alloc(kPage, bytes);
  CUdeviceptr address = 0;
  SUCCEED(cuMemHostRegister(pages, bytes, CU_MEMHOSTREGISTER_DEVICEMAP));
  SUCCEED(cuMemHostGetDevicePointer(&address, pages, 0));
  return address;
}

CUdeviceptr allocate_variable(size_t bytes, const char* attribute) {
  const std::string ptx =
      text(".version 7.0\n.target sm_70\n.address_size 64\n.visible .global {} .align 16 .b8 bytes[{}];",
           attribute, bytes);
  CUmodule module = nullptr;
  CUdeviceptr address = 0;
  SUCCEED(cuModuleLoadData(&module, ptx.c_str()));
  SUCCEED(cuModuleGetGlobal(&address, nullptr, module, "bytes"));
  return address;
}

constexpr MemoryKind kMemoryKinds[] = {
    {"device", allocate_device},
    {"pool", allocate_from_pool},
    {"virtual", allocate_virtual},
    {"variable", [](size_t bytes) { return allocate_variable(bytes, ""); }},
    {"managed", allocate_managed, true},
    {"managed-variable", [](size_t bytes) { return allocate_variable(bytes, ".attribute(.managed)"); }, true},
    {"pinned", allocate_pinned, true},
    {"write-combined", [](size_t bytes) { return allocate_host(bytes, CU_MEMHOSTALLOC_WRITECOMBINED); }},
    {"registered", allocate_registered},
};

}  // namespace

std::span<const MemoryKind> memory_kinds() { return kMemoryKinds; }

CUdeviceptr allocate_device(size_t bytes) {
  CUdeviceptr address = 0;
  SUCCEED(cuMemAlloc(&address, bytes));
  return address;
}

CUdeviceptr allocate_pinned(size_t bytes) { return allocate_host(bytes, 0); }

}  // namespace transom::selftest
