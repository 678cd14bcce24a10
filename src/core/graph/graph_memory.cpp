#include "core/graph/graph_memory.h"

#include "core/device/device_list.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

struct GraphMemories {
  std::mutex mutex;
  std::map<uint64_t, std::weak_ptr<GraphMemory>> by_address;
  // CUDA calls memory used while a graph has it, so nothing here is reserved without being used.
  std::map<const Device*, Usage> used;
  std::map<const Device*, Usage> reserved;
};

GraphMemories& memories() { return immortal<GraphMemories>(); }

}  // namespace

GraphStorage::GraphStorage(Device& device, size_t size)
    : allocation(allocate_for(Allocation::Origin::kGraph, Allocation::Kind::kDevice, device, size)) {
  const std::lock_guard lock(memories().mutex);
  memories().used[&device].add(size);
  memories().reserved[&device].add(size);
}

GraphStorage::~GraphStorage() {
  remove_allocation(*allocation);
  const std::lock_guard lock(memories().mutex);
  memories().used[allocation->device].current -= allocation->size;
  memories().reserved[allocation->device].current -= allocation->size;
}

GraphMemory::GraphMemory(const CUmemPoolProps& properties, std::span<const CUmemAccessDesc> access,
                         size_t size)
    : properties(properties), access(access.begin(), access.end()), size(size) {
  require(size != 0, "the size is 0");
  require(properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
              properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
              properties.handleTypes == CU_MEM_HANDLE_TYPE_NONE,
          "a graph allocates device memory that other processes cannot share");
  const Device& owner = device_at(properties.location.id);
  for (const CUmemAccessDesc& entry : access) {
    require(entry.location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                (entry.location.id == owner.ordinal || device_at(entry.location.id).can_access_peer(owner)),
            "the memory cannot be reached from that location");
  }
}

GraphMemory::~GraphMemory() {
  const std::lock_guard lock(memories().mutex);
  const auto found = memories().by_address.find(address_);
  if (found != memories().by_address.end() && found->second.expired()) memories().by_address.erase(found);
}

void GraphMemory::place(std::shared_ptr<GraphStorage> storage, uint64_t address) {
  for (const CUmemAccessDesc& entry : access) share_with(*storage->allocation, device_at(entry.location.id));
  storage_ = std::move(storage);
  address_ = address;
  const std::lock_guard lock(memories().mutex);
  memories().by_address[address] = weak_from_this();
}

std::shared_ptr<GraphMemory> GraphMemory::at(uint64_t address) {
  const std::lock_guard lock(memories().mutex);
  const auto found = memories().by_address.find(address);
  auto memory = found == memories().by_address.end() ? nullptr : found->second.lock();
  require(memory != nullptr, "a graph can free only what a graph allocates");
  return memory;
}

bool GraphMemory::is_live() const {
  const std::lock_guard lock(memories().mutex);
  return while_live_ != nullptr;
}

void GraphMemory::set_live(bool is_live) {
  auto self = is_live ? shared_from_this() : nullptr;
  const std::lock_guard lock(memories().mutex);
  while_live_.swap(self);
}

void GraphMemory::free(Stream* stream) {
  require(is_live(), "the graph's memory is not allocated at present");
  if (stream != nullptr) {
    keep_until(stream->mark(), shared_from_this());
  } else {
    synchronize_all_contexts();
  }
  set_live(false);
}

bool is_graph_memory(uint64_t address) {
  const std::lock_guard lock(memories().mutex);
  return memories().by_address.contains(address);
}

uint64_t graph_memory_attribute(const Device& device, CUgraphMem_attribute attribute) {
  const std::lock_guard lock(memories().mutex);
  switch (attribute) {
    case CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT: return memories().used[&device].current;
    case CU_GRAPH_MEM_ATTR_USED_MEM_HIGH: return memories().used[&device].highest;
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT: return memories().reserved[&device].current;
    case CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH: return memories().reserved[&device].highest;
    default: fail(kInvalidValue, "there is no such attribute");
  }
}

void set_graph_memory_attribute(const Device& device, CUgraphMem_attribute attribute, uint64_t value) {
  require(attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH,
          "the attribute cannot be set");
  const std::lock_guard lock(memories().mutex);
  (attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH ? memories().used : memories().reserved)[&device]
      .reset_highest(value);
}

}  // namespace transom::core
