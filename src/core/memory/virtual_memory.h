// Address ranges, physical memory and the mappings between them, each made by the application itself.
#pragma once
#include "core/memory/allocation.h"
#include "hsa/host_pages.h"
#include "hsa/shared_memory.h"

namespace transom::core {

// As on NVIDIA's GPUs, whose figure applications have been tested with. It is also AMD's large page.
inline constexpr size_t kMappingGranularity = 2 << 20;

class PhysicalAllocation : public Object {
 public:
  using Handle = CUmemGenericAllocationHandle;
  static constexpr const char* kNoun = "allocation";

  PhysicalAllocation(size_t size, const CUmemAllocationProp& properties);
  explicit PhysicalAllocation(int descriptor);

  // It has one of these.
  std::unique_ptr<const hsa::PhysicalMemory> on_device;
  std::unique_ptr<const hsa::HostPages> on_host;
  size_t size;
  CUmemAllocationProp properties;
  std::atomic<int> references = 1;
};

// Throws unless we can allocate such memory.
void check_properties(const CUmemAllocationProp& properties);

uint64_t reserve_addresses(size_t size, size_t alignment, uint64_t preferred);
void free_addresses(uint64_t address, size_t size);

void map(uint64_t address, size_t size, std::shared_ptr<PhysicalAllocation> physical);
// These two take a range of whole mappings.
void unmap(uint64_t address, size_t size);
void set_mapping_access(uint64_t address, size_t size, std::span<const CUmemAccessDesc> access);

CUmemAccess_flags mapping_access(uint64_t address, const CUmemLocation& location);
std::shared_ptr<PhysicalAllocation> mapped_at(uint64_t address);
// The reservation around an address: its start and size.
std::pair<uint64_t, size_t> reservation_around(uint64_t address);
// Whether mappings that the device can use cover the range without a gap.
bool is_mapped_for(const Device& device, uint64_t address, size_t size);

}  // namespace transom::core
