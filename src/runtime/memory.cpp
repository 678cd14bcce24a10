#include <cstring>

#include "runtime/exported.h"
#include "support/arithmetic.h"

namespace transom::runtime {
namespace {

// Unlike the driver, the runtime answers a request for no bytes with a null pointer.
CUdeviceptr* cleared(void** pointer) {
  out(pointer).set(nullptr);
  return reinterpret_cast<CUdeviceptr*>(pointer);
}

}  // namespace

void cudaMalloc(void** pointer, size_t size) {
  CUdeviceptr* address = cleared(pointer);
  if (size != 0) cu::MemAlloc_v2(address, size);
}

void cudaMallocManaged(void** pointer, size_t size, unsigned flags) {
  CUdeviceptr* address = cleared(pointer);
  if (size != 0) cu::MemAllocManaged(address, size, flags);
}

void cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  CUdeviceptr* address = cleared(pointer);
  out(pitch).set(0);
  if (width != 0 && height != 0) cu::MemAllocPitch_v2(address, pitch, width, height, sizeof(int));
}

void cudaMalloc3D(cudaPitchedPtr* pitched, cudaExtent extent) {
  out(pitched).set({.xsize = extent.width, .ysize = extent.height});
  runtime::cudaMallocPitch(&pitched->ptr, &pitched->pitch, extent.width,
                           saturating_product(extent.height, extent.depth));
}

void cudaMallocHost(void** pointer, size_t size) { cu::MemHostAlloc(pointer, size, 0); }

// These two have narrower flags than the driver's.
void cudaMemPoolExportToShareableHandle(void* handle, cudaMemPool_t pool, cudaMemAllocationHandleType type,
                                        unsigned flags) {
  cu::MemPoolExportToShareableHandle(handle, pool, static_cast<CUmemAllocationHandleType>(type), flags);
}

void cudaMemPoolImportFromShareableHandle(cudaMemPool_t* pool, void* handle, cudaMemAllocationHandleType type,
                                          unsigned flags) {
  cu::MemPoolImportFromShareableHandle(pool, handle, static_cast<CUmemAllocationHandleType>(type), flags);
}

void cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  out(attributes).set({});
  unsigned type = 0;
  unsigned is_managed = 0;
  CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                  CU_POINTER_ATTRIBUTE_HOST_POINTER};
  void* results[] = {&type, &is_managed, &attributes->device, &attributes->devicePointer,
                     &attributes->hostPointer};
  cu::PointerGetAttributes(std::size(wanted), wanted, results, address_of(pointer));
  attributes->type = is_managed != 0 ? cudaMemoryTypeManaged : static_cast<cudaMemoryType>(type);
  if (attributes->type == cudaMemoryTypeUnregistered) attributes->hostPointer = const_cast<void*>(pointer);
}

void cuda12::cudaPointerGetAttributes(void* attributes, const void* pointer) {
  require(attributes != nullptr, "the attributes are null");
  cudaPointerAttributes newer;
  runtime::cudaPointerGetAttributes(&newer, pointer);
  std::memcpy(attributes, &newer, offsetof(cudaPointerAttributes, reserved));
}

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}

}  // namespace transom::runtime
