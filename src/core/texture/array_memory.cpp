#include "core/texture/array_memory.h"

#include <utility>

namespace transom::core {

ArrayMemory::ArrayMemory(const std::shared_ptr<Context>& context, size_t size, bool is_deferred)
    : device(context->device), size(size), is_deferred(is_deferred) {
  if (is_deferred) return;
  allocation_ = allocate(context, Allocation::Kind::kDevice, size);
  address_ = allocation_->address;
}

// ROCr maps an allocation only from its start, so we map all of it and use a part.
void ArrayMemory::map(const std::shared_ptr<PhysicalAllocation>& physical, uint64_t offset) {
  release();
  const std::lock_guard lock(mutex_);
  const uint64_t start = reserve_addresses(physical->size, 0, 0);
  try {
    core::map(start, physical->size, physical);
  } catch (const ApiError&) {
    free_addresses(start, physical->size);
    throw;
  }
  mapping_ = start;
  mapping_size_ = physical->size;
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, device.ordinal},
                               CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  set_mapping_access(mapping_, mapping_size_, {&access, 1});
  address_ = mapping_ + offset;
}

void ArrayMemory::release() {
  const std::lock_guard lock(mutex_);
  address_ = 0;
  if (const auto allocation = std::exchange(allocation_, nullptr)) remove_allocation(*allocation);
  if (const uint64_t start = std::exchange(mapping_, 0)) {
    unmap(start, mapping_size_);
    free_addresses(start, mapping_size_);
  }
}

}  // namespace transom::core
