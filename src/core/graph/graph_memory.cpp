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

GraphMemory::GraphMemory(const CUmemPoolProps& properties, std::span<const CUmemAccessDesc> access,
                         size_t size)
    : properties(properties), access(access.begin(), access.end()) {
  require(size != 0, "the size is 0");
  require(properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
              properties.location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
              properties.handleTypes == CU_MEM_HANDLE_TYPE_NONE,
          "a graph allocates device memory that other processes cannot share");
  Device& device = device_at(properties.location.id);
  const auto memory = std::make_shared<hsa::Memory>(hsa::Memory::on_gpu(device.gpu, size));
  allocation_ = std::make_shared<Allocation>(Allocation::Kind::kDevice, Allocation::Origin::kPool, nullptr,
                                             memory->address(), size, memory);
  allocation_->device = &device;
  for (const CUmemAccessDesc& entry : access) {
    require(entry.location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                share_with(*allocation_, device_at(entry.location.id)),
            "the memory cannot be reached from that location");
  }
  const std::lock_guard lock(memories().mutex);
  memories().used[&device].add(size);
  memories().reserved[&device].add(size);
}

GraphMemory::~GraphMemory() {
  remove_allocation(*allocation_);
  const std::lock_guard lock(memories().mutex);
  memories().by_address.erase(allocation_->address);
  memories().used[allocation_->device].current -= allocation_->size;
  memories().reserved[allocation_->device].current -= allocation_->size;
}

std::shared_ptr<GraphMemory> GraphMemory::create(const CUmemPoolProps& properties,
                                                 std::span<const CUmemAccessDesc> access, size_t size) {
  auto memory = std::make_shared<GraphMemory>(properties, access, size);
  memory->allocation_->release = [weak = std::weak_ptr(memory)](Stream* stream) {
    const auto freed = weak.lock();
    require(freed && freed->is_live(), "the graph's memory is not allocated at present");
    freed->set_live(false);
    if (stream != nullptr) keep_until(stream->mark(), freed);
  };
  add_allocation(memory->allocation_);
  const std::lock_guard lock(memories().mutex);
  memories().by_address[memory->allocation_->address] = memory;
  return memory;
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
