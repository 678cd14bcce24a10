#include "driver/exported.h"

namespace transom::driver {
namespace {

using core::MemoryPool;

std::shared_ptr<MemoryPool> pool_for(CUmemoryPool pool) {
  return core::find<MemoryPool>(pool, kInvalidValue);
}

CUmemLocation on_device(CUdevice device) {
  return {CU_MEM_LOCATION_TYPE_DEVICE, core::device_at(device).ordinal};
}

}  // namespace

void cuMemGetDefaultMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  out(pool).set(handle_of(*core::default_pool(deref(location), type)));
}

void cuMemGetMemPool(CUmemoryPool* pool, CUmemLocation* location, CUmemAllocationType type) {
  out(pool).set(handle_of(*core::current_pool(deref(location), type)));
}

void cuMemSetMemPool(CUmemLocation* location, CUmemAllocationType type, CUmemoryPool pool) {
  core::set_current_pool(deref(location), type, pool_for(pool));
}

void cuDeviceGetDefaultMemPool(CUmemoryPool* pool, CUdevice device) {
  out(pool).set(handle_of(*core::default_pool(on_device(device), CU_MEM_ALLOCATION_TYPE_PINNED)));
}

void cuDeviceGetMemPool(CUmemoryPool* pool, CUdevice device) {
  out(pool).set(handle_of(*core::current_pool(on_device(device), CU_MEM_ALLOCATION_TYPE_PINNED)));
}

void cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  core::set_current_pool(on_device(device), CU_MEM_ALLOCATION_TYPE_PINNED, pool_for(pool));
}

void cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  out(pool).set(publish(std::make_shared<MemoryPool>(deref(properties))));
}

void cuMemPoolDestroy(CUmemoryPool pool) { core::destroy_pool(pool_for(pool)); }

void cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes) { pool_for(pool)->trim_to(bytes); }

void cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  pool_for(pool)->read_attribute(attribute, value);
}

void cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void* value) {
  pool_for(pool)->write_attribute(attribute, value);
}

void cuMemPoolGetAccess(CUmemAccess_flags* flags, CUmemoryPool pool, CUmemLocation* location) {
  out(flags).set(pool_for(pool)->access(deref(location)));
}

void cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* access, size_t count) {
  const auto pool = pool_for(handle);
  for (const CUmemAccessDesc& entry : array_of(access, count)) pool->set_access(entry);
}

void cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t size, CUmemoryPool pool, CUstream stream) {
  out(address).set(core::enqueue_allocation(*stream_for(stream), *pool_for(pool), size));
}

void cuMemAllocAsync(CUdeviceptr* address, size_t size, CUstream handle) {
  const auto stream = stream_for(handle);
  const auto pool =
      core::current_pool(on_device(stream->context->device.ordinal), CU_MEM_ALLOCATION_TYPE_PINNED);
  out(address).set(core::enqueue_allocation(*stream, *pool, size));
}

void cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  core::enqueue_free(*stream_for(stream), address);
}

}  // namespace transom::driver
