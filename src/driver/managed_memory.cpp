#include "core/memory/migration.h"
#include "driver/exported.h"

namespace transom::driver {
namespace {

using Hints = core::ManagedHints::Hints;

core::AllocationPointer managed_at(CUdeviceptr address, size_t size) {
  auto allocation = core::find_allocation(address);
  require(allocation && allocation->kind == core::Allocation::Kind::kManaged && size != 0 &&
              size <= allocation->size - allocation->offset_of(address),
          "the range is not within managed memory");
  return allocation;
}

CUmemLocation location_of(CUdevice device) {
  if (device == CU_DEVICE_CPU) return {CU_MEM_LOCATION_TYPE_HOST, CU_DEVICE_CPU};
  return {CU_MEM_LOCATION_TYPE_DEVICE, device};
}

CUdevice processor_at(const CUmemLocation& location) {
  if (location.type == CU_MEM_LOCATION_TYPE_INVALID) return CU_DEVICE_INVALID;
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

CUmemLocation checked(const CUmemLocation& location) {
  switch (location.type) {
    case CU_MEM_LOCATION_TYPE_DEVICE: return location_of(core::device_at(location.id).ordinal);
    case CU_MEM_LOCATION_TYPE_HOST: return location_of(CU_DEVICE_CPU);
    case CU_MEM_LOCATION_TYPE_HOST_NUMA: return location;
    case CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT: return {CU_MEM_LOCATION_TYPE_HOST_NUMA, 0};
    default: fail(kInvalidValue, "the location has an unknown type");
  }
}

void advise(Hints& hints, CUmem_advise advice, const CUmemLocation& location) {
  switch (advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY: hints.is_read_mostly = true; break;
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY: hints.is_read_mostly = false; break;
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: hints.preferred = checked(location); break;
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: hints.preferred = Hints{}.preferred; break;
    case CU_MEM_ADVISE_SET_ACCESSED_BY: hints.accessors.insert(processor_at(checked(location))); break;
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY: hints.accessors.erase(processor_at(checked(location))); break;
    default: fail(kInvalidValue, "there is no such advice");
  }
}

int scalar_hint(const Hints& hints, CUmem_range_attribute attribute) {
  switch (attribute) {
    case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: return hints.is_read_mostly ? 1 : 0;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION: return processor_at(hints.preferred);
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: return hints.preferred.type;
    case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: return hints.preferred.id;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION: return processor_at(hints.prefetched);
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE: return hints.prefetched.type;
    case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID: return hints.prefetched.id;
    default: fail(kInvalidValue, "there is no such range attribute");
  }
}

}  // namespace

void cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation location) {
  const auto allocation = managed_at(address, size);
  allocation->hints().change(address, size, [&](Hints& hints) { advise(hints, advice, location); });
  core::pass_on_advice(allocation, address, size, advice, location);
}

void cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice device) {
  driver::cuMemAdvise_v2(address, size, advice, location_of(device));
}

void cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location, unsigned flags,
                           CUstream stream) {
  require_flags(flags, 0);
  const auto target = stream_for(stream);
  const auto allocation = managed_at(address, size);
  const CUmemLocation place = checked(location);
  allocation->hints().change(address, size, [&](Hints& hints) { hints.prefetched = place; });
  core::enqueue_prefetch(*target, allocation, address, size, core::device_of_location(place));
}

void cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream stream) {
  driver::cuMemPrefetchAsync_v2(address, size, location_of(device), 0, stream);
}

// Discarding leaves the contents undefined, so keeping them is enough.
void cuMemDiscardBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count, unsigned long long flags,
                            CUstream stream) {
  require_flags(flags, 0);
  require(count != 0 && addresses != nullptr && sizes != nullptr, "the batch is empty");
  stream_for(stream);
  for (size_t index = 0; index < count; ++index) managed_at(addresses[index], sizes[index]);
}

void cuMemPrefetchBatchAsync(CUdeviceptr* addresses, size_t* sizes, size_t count, CUmemLocation* locations,
                             size_t* first_of_location, size_t location_count, unsigned long long flags,
                             CUstream stream) {
  driver::cuMemDiscardBatchAsync(addresses, sizes, count, flags, stream);
  const auto firsts = batch_groups(first_of_location, location_count, count);
  for (size_t index = 0; index < count; ++index) {
    const size_t group = std::ranges::upper_bound(firsts, index) - firsts.begin() - 1;
    driver::cuMemPrefetchAsync_v2(addresses[index], sizes[index], array_of(locations, location_count)[group],
                                  0, stream);
  }
}

void cuMemRangeGetAttribute(void* data, size_t data_size, CUmem_range_attribute attribute,
                            CUdeviceptr address, size_t size) {
  const Hints hints = managed_at(address, size)->hints().common(address, size);
  require(data_size != 0 && data_size % sizeof(int) == 0, "the size is not a whole number of ints");
  const auto values = array_of(static_cast<int*>(data), data_size / sizeof(int));
  if (attribute == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY) {
    std::ranges::fill(values, CU_DEVICE_INVALID);
    std::copy_n(hints.accessors.begin(), std::min(hints.accessors.size(), values.size()), values.begin());
  } else {
    require(values.size() == 1, "the attribute is one int");
    values[0] = scalar_hint(hints, attribute);
  }
}

void cuMemRangeGetAttributes(void** data, size_t* data_sizes, CUmem_range_attribute* attributes, size_t count,
                             CUdeviceptr address, size_t size) {
  require(count != 0 && data != nullptr && data_sizes != nullptr && attributes != nullptr,
          "no attributes are asked for");
  for (size_t index = 0; index < count; ++index) {
    driver::cuMemRangeGetAttribute(data[index], data_sizes[index], attributes[index], address, size);
  }
}

// Attaching only narrows who may touch the memory, and here every processor always may.
void cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t size, unsigned flags) {
  const auto target = stream_for(stream);
  require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST || flags == CU_MEM_ATTACH_SINGLE,
          "the flags are unknown");
  require(flags != CU_MEM_ATTACH_SINGLE || !target->context->streams.is_legacy(*target),
          "memory cannot be attached to the legacy stream alone");
  managed_at(address, std::max<size_t>(size, 1));
}

}  // namespace transom::driver
