#include "core/memory/virtual_memory.h"

#include "driver/exported.h"

namespace transom::driver {
namespace {

using core::PhysicalAllocation;

std::shared_ptr<PhysicalAllocation> physical_for(CUmemGenericAllocationHandle handle) {
  return core::find<PhysicalAllocation>(handle, kInvalidValue);
}

}  // namespace

void cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* properties,
                                   CUmemAllocationGranularity_flags option) {
  require_flags(option, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
  core::check_properties(deref(properties));
  out(granularity).set(core::kMappingGranularity);
}

void cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t alignment, CUdeviceptr preferred,
                         unsigned long long flags) {
  require_flags(flags, 0);
  out(address).set(core::reserve_addresses(size, alignment, preferred));
}

void cuMemAddressFree(CUdeviceptr address, size_t size) { core::free_addresses(address, size); }

void cuMemCreate(CUmemGenericAllocationHandle* handle, size_t size, const CUmemAllocationProp* properties,
                 unsigned long long flags) {
  require_flags(flags, 0);
  out(handle).set(publish(std::make_shared<PhysicalAllocation>(size, deref(properties))));
}

// Mappings keep the memory, and can bring its handle back.
void cuMemRelease(CUmemGenericAllocationHandle handle) {
  const auto physical = physical_for(handle);
  if (--physical->references == 0) retire(*physical);
}

void cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  const auto physical = core::mapped_at(address_of(address));
  out(handle).set(publish(physical));
  ++physical->references;
}

void cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                            CUmemGenericAllocationHandle handle) {
  out(properties).set(physical_for(handle)->properties);
}

void cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
              unsigned long long flags) {
  require_flags(flags, 0);
  require(offset == 0, "the offset must be 0", CUDA_ERROR_NOT_SUPPORTED);
  core::map(address, size, physical_for(handle));
}

void cuMemUnmap(CUdeviceptr address, size_t size) { core::unmap(address, size); }

void cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* access, size_t count) {
  core::set_mapping_access(address, size, array_of(access, count));
}

void cuMemGetAccess(unsigned long long* flags, const CUmemLocation* location, CUdeviceptr address) {
  out(flags).set(core::mapping_access(address, deref(location)));
}

}  // namespace transom::driver
