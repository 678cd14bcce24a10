#include "core/memory/virtual_memory.h"

#include <unistd.h>

#include "core/device/device_list.h"
#include "support/lifetime.h"
#include "support/log.h"

namespace transom::core {
namespace {

struct Reservation {
  size_t size;
  std::unique_ptr<hsa::AddressRange> range;
};

struct MappedRange {
  size_t size;
  std::shared_ptr<PhysicalAllocation> physical;
  std::unique_ptr<hsa::Mapping> mapping;
  std::unique_ptr<hsa::HostMapping> host_mapping;  // In place of that.
  AllocationPointer allocation;
  std::map<int, CUmemAccess_flags> access;
};

struct AddressSpace {
  std::mutex mutex;
  std::map<uint64_t, Reservation> reservations;
  std::map<uint64_t, MappedRange> mappings;
};

AddressSpace& space() { return immortal<AddressSpace>(); }

// The last entry that overlaps a range, or the end.
template <class Ranges>
auto last_overlap(Ranges& ranges, uint64_t address, size_t size = 1) {
  auto after = ranges.upper_bound(address + size - 1);
  if (after == ranges.begin()) return ranges.end();
  --after;
  return after->first + after->second.size > address ? after : ranges.end();
}

std::vector<MappedRange*> whole_mappings(uint64_t address, size_t size) {
  std::vector<MappedRange*> found;
  uint64_t covered = 0;
  while (covered < size && space().mappings.contains(address + covered)) {
    covered += found.emplace_back(&space().mappings.at(address + covered))->size;
  }
  require(size != 0 && covered == size, "the range is not made of whole mappings");
  return found;
}

MappedRange& mapping_around(uint64_t address) {
  const auto found = last_overlap(space().mappings, address);
  require(found != space().mappings.end(), "nothing is mapped at the address");
  return found->second;
}

bool is_host(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_HOST || location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA;
}

const hsa::HostNode& node_of(const CUmemLocation& location) {
  return location.type == CU_MEM_LOCATION_TYPE_HOST ? hsa::system().hosts.at(0) : numa_node(location.id);
}

Device& device_of(const CUmemLocation& location) {
  require(!is_host(location), "the host cannot reach device memory that is mapped by hand",
          CUDA_ERROR_NOT_SUPPORTED);
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE, "the location is not a device");
  return device_at(location.id);
}

// Of a mapping's table of access.
int key_of(const CUmemLocation& location, const MappedRange& range) {
  return range.host_mapping && is_host(location) ? CU_DEVICE_CPU : device_of(location).ordinal;
}

size_t granular(size_t size) {
  require(size != 0 && size % kMappingGranularity == 0,
          "the size is not a multiple of the granularity, 2 MiB");
  return size;
}

hsa_access_permission_t permission_of(CUmemAccess_flags flags) {
  switch (flags) {
    case CU_MEM_ACCESS_FLAGS_PROT_NONE: return HSA_ACCESS_PERMISSION_NONE;
    case CU_MEM_ACCESS_FLAGS_PROT_READ: return HSA_ACCESS_PERMISSION_RO;
    case CU_MEM_ACCESS_FLAGS_PROT_READWRITE: return HSA_ACCESS_PERMISSION_RW;
    default: fail(kInvalidValue, "the access flags are unknown");
  }
}

std::vector<hsa_amd_memory_access_desc_t> access_of_agents(const std::map<int, CUmemAccess_flags>& by_ordinal,
                                                           const Device& owner) {
  std::vector<hsa_amd_memory_access_desc_t> agents;
  for (const auto& [ordinal, flags] : by_ordinal) {
    const Device& device = device_at(ordinal);
    require(&device == &owner || device.can_access_peer(owner), "no link lets that device reach the memory",
            CUDA_ERROR_INVALID_DEVICE);
    agents.push_back({permission_of(flags), device.gpu.agent});
  }
  return agents;
}

}  // namespace

void check_properties(const CUmemAllocationProp& properties) {
  require(properties.type == CU_MEM_ALLOCATION_TYPE_PINNED, "the allocation type must be pinned");
  require((properties.requestedHandleTypes & ~CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR) == 0,
          "memory can be shared only by file descriptor", CUDA_ERROR_NOT_SUPPORTED);
  if (!is_host(properties.location)) {
    device_of(properties.location);
    return;
  }
  node_of(properties.location);
  // With no message, as NCCL asks only to find out.
  if (properties.requestedHandleTypes != CU_MEM_HANDLE_TYPE_NONE) fail(CUDA_ERROR_NOT_SUPPORTED);
}

PhysicalAllocation::PhysicalAllocation(size_t size, const CUmemAllocationProp& properties)
    : size(size), properties(properties) {
  check_properties(properties);
  granular(size);
  this->properties.allocFlags.compressionType = CU_MEM_ALLOCATION_COMP_NONE;  // It was only a wish.
  if (is_host(properties.location)) {
    on_host = std::make_unique<hsa::HostPages>(node_of(properties.location), size);
    return;
  }
  const hsa::Gpu& gpu = device_of(properties.location).gpu;
  on_device = std::make_unique<hsa::PhysicalMemory>(gpu, size);
  // NVIDIA's driver clears new memory, and NCCL counts on that for the counters that its ranks share.
  if (properties.requestedHandleTypes != CU_MEM_HANDLE_TYPE_NONE) on_device->clear(gpu, size);
}

// A dma-buf tells its size by seeking.
PhysicalAllocation::PhysicalAllocation(int descriptor)
    : on_device(std::make_unique<hsa::PhysicalMemory>(descriptor)), size(lseek(descriptor, 0, SEEK_END)) {
  const auto owner = std::ranges::find(devices(), on_device->owner().handle,
                                       [](const auto& device) { return device->gpu.agent.handle; });
  require(owner != devices().end(), "the memory is on a GPU that this process cannot see",
          CUDA_ERROR_INVALID_DEVICE);
  properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                {CU_MEM_LOCATION_TYPE_DEVICE, (*owner)->ordinal}};
}

uint64_t reserve_addresses(size_t size, size_t alignment, uint64_t preferred) {
  require(size != 0 && (size | preferred) % 4096 == 0,
          "the size and address must be multiples of the page size");
  require(std::popcount(alignment) <= 1, "the alignment is not a power of two");
  auto range = std::make_unique<hsa::AddressRange>(size, std::max(alignment, kMappingGranularity), preferred);
  const uint64_t address = range->address();
  const std::lock_guard lock(space().mutex);
  space().reservations[address] = {size, std::move(range)};
  return address;
}

void free_addresses(uint64_t address, size_t size) {
  const std::lock_guard lock(space().mutex);
  const auto found = space().reservations.find(address);
  require(found != space().reservations.end() && found->second.size == size,
          "the range is not one that was reserved");
  require(last_overlap(space().mappings, address, size) == space().mappings.end(),
          "the range still has mappings");
  space().reservations.erase(found);
}

void map(uint64_t address, size_t size, std::shared_ptr<PhysicalAllocation> physical) {
  require(address % kMappingGranularity == 0, "the address is not a multiple of the granularity, 2 MiB");
  require(granular(size) <= physical->size, "the mapping is larger than the allocation");
  const std::lock_guard lock(space().mutex);
  const auto reserved = last_overlap(space().reservations, address);
  require(reserved != space().reservations.end() && address + size <= reserved->first + reserved->second.size,
          "the range does not lie within one reservation");
  require(last_overlap(space().mappings, address, size) == space().mappings.end(),
          "the range is mapped already");
  const bool is_on_host = physical->on_host != nullptr;
  MappedRange range{.size = size};
  range.allocation =
      std::make_shared<Allocation>(is_on_host ? Allocation::Kind::kRegistered : Allocation::Kind::kDevice,
                                   Allocation::Origin::kMapping, nullptr, address, size, nullptr);
  range.allocation->device = &device_at(is_on_host ? 0 : physical->properties.location.id);
  if (is_on_host) {
    range.host_mapping = std::make_unique<hsa::HostMapping>(address, size, *physical->on_host);
    range.allocation->gpu_address = range.host_mapping->gpu_address();
    if (range.allocation->gpu_address != address)
      log::once(log::Level::kWarning,
                "without SVM, only copies can reach the host's memory that cuMemMap has mapped");
  } else {
    range.mapping = std::make_unique<hsa::Mapping>(address, size, *physical->on_device);
  }
  range.physical = std::move(physical);
  add_allocation(range.allocation);
  space().mappings[address] = std::move(range);
}

void unmap(uint64_t address, size_t size) {
  synchronize_all_contexts();
  const std::lock_guard lock(space().mutex);
  for (const MappedRange* range : whole_mappings(address, size)) {
    remove_allocation(*range->allocation);
    space().mappings.erase(uint64_t{range->allocation->address});
  }
}

void set_mapping_access(uint64_t address, size_t size, std::span<const CUmemAccessDesc> access) {
  require(!access.empty(), "no access is given");
  const std::lock_guard lock(space().mutex);
  for (MappedRange* range : whole_mappings(address, size)) {
    auto wanted = range->access;
    for (const CUmemAccessDesc& entry : access) {
      permission_of(entry.flags);
      wanted[key_of(entry.location, *range)] = entry.flags;
    }
    if (range->mapping) range->mapping->set_access(access_of_agents(wanted, *range->allocation->device));
    range->access = wanted;
  }
}

CUmemAccess_flags mapping_access(uint64_t address, const CUmemLocation& location) {
  const std::lock_guard lock(space().mutex);
  const MappedRange& range = mapping_around(address);
  const auto found = range.access.find(key_of(location, range));
  return found == range.access.end() ? CU_MEM_ACCESS_FLAGS_PROT_NONE : found->second;
}

std::shared_ptr<PhysicalAllocation> mapped_at(uint64_t address) {
  const std::lock_guard lock(space().mutex);
  return mapping_around(address).physical;
}

std::pair<uint64_t, size_t> reservation_around(uint64_t address) {
  const std::lock_guard lock(space().mutex);
  const auto found = last_overlap(space().reservations, address);
  require(found != space().reservations.end(), "the address is not reserved");
  return {found->first, found->second.size};
}

bool is_mapped_for(const Device& device, uint64_t address, size_t size) {
  const std::lock_guard lock(space().mutex);
  for (uint64_t next = address; next - address < size;) {
    const auto found = last_overlap(space().mappings, next);
    if (found == space().mappings.end()) return false;
    const auto access = found->second.access.find(device.ordinal);
    const bool is_closed =
        access == found->second.access.end() || access->second == CU_MEM_ACCESS_FLAGS_PROT_NONE;
    if (is_closed && !found->second.host_mapping) return false;
    next = found->first + found->second.size;
  }
  return true;
}

}  // namespace transom::core
