#include "core/memory/allocation.h"

#include <shared_mutex>
#include <utility>

#include "core/device/emulator_checks.h"
#include "core/memory/virtual_memory.h"
#include "hsa/svm.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace transom::core {
namespace {

using Kind = Allocation::Kind;

struct PeerLink {
  const Context* user;
  const Context* owner;
  bool operator==(const PeerLink&) const = default;
};

struct AllocationTable {
  std::shared_mutex mutex;
  std::map<uint64_t, AllocationPointer> by_start;  // Registered memory has two entries.
  std::vector<PeerLink> links;
  std::vector<const Device*> devices_in_use;

  void enter(const AllocationPointer& allocation) {
    by_start[allocation->address] = allocation;
    if (allocation->gpu_address != allocation->address) by_start[allocation->gpu_address] = allocation;
  }

  // The last allocation that overlaps a range.
  AllocationPointer overlapping(uint64_t address, size_t size) const {
    auto after = by_start.upper_bound(address + size - 1);
    if (after == by_start.begin()) return nullptr;
    const auto& [start, allocation] = *--after;
    return start + allocation->size > address ? allocation : nullptr;
  }
};

AllocationTable& table() { return immortal<AllocationTable>(); }

void add_peer(const Allocation& allocation, const Device& device) {
  Chunk& chunk = *allocation.chunk;
  if (std::ranges::count(chunk.users, device.gpu.agent.handle, &hsa_agent_t::handle) != 0) return;
  if (chunk.is_svm) {
    hsa::allow_svm_access(chunk.address, chunk.size, device.gpu.agent);
  } else {
    auto agents = chunk.users;
    agents.insert(agents.end(), {device.gpu.agent, allocation.device->gpu.agent});
    hsa::allow_access(chunk.address, agents);
  }
  chunk.users.push_back(device.gpu.agent);
}

template <class Predicate>
void add_peer_where(const Device& device, const Predicate& predicate) {
  for (const auto& [start, allocation] : table().by_start) {
    if (predicate(*allocation)) add_peer(*allocation, device);
  }
}

Block take_block(Kind kind, const Device& device, size_t size) {
  require(size != 0, "the size is 0");
  return heap_for(kind, device).allocate(BlockRequest::for_bytes(size));
}

}  // namespace

Allocation::Allocation(Kind kind, Origin origin, std::shared_ptr<Context> context, Block block, size_t size)
    : kind(kind),
      origin(origin),
      context(context && context->primary ? context->primary : std::move(context)),
      device(this->context ? &this->context->device : nullptr),
      address(block.address),
      gpu_address(address),
      size(size),
      id(Object().id()),
      chunk(std::move(block.chunk)),
      block_size_(block.size) {
  if (block_size_ != 0) note_allocation(address, size, true);
}

Allocation::Allocation(Kind kind, Origin origin, std::shared_ptr<Context> context, uint64_t address,
                       size_t size, Resource memory)
    : Allocation(kind, origin, std::move(context),
                 {std::make_shared<Chunk>(address, size, std::move(memory)), address}, size) {}

Allocation::~Allocation() {
  if (block_size_ != 0) note_allocation(address, 0, false);
  give_back_block({});
  delete hints_;
}

void Allocation::give_back_block(const StreamPoint& freed_at) {
  if (block_size_ == 0) return;
  chunk->arena->give_back({chunk, address, std::exchange(block_size_, 0)}, size, freed_at);
  if (origin == Origin::kPool || freed_at.marker) expect_trim();
}

ManagedHints& Allocation::hints() const {
  if (hints_ == nullptr) {
    auto made = std::make_unique<ManagedHints>();
    ManagedHints* none = nullptr;
    if (hints_.compare_exchange_strong(none, made.get())) return *made.release();
  }
  return *hints_;
}

Heap& heap_for(Kind kind, const Device& device) {
  if (kind == Kind::kDevice) return device_heap(device);
  return kind == Kind::kManaged ? managed_heap(device) : pinned_heap(*device.gpu.host);
}

AllocationPointer allocate(const std::shared_ptr<Context>& context, Kind kind, size_t size, unsigned flags) {
  auto allocation = std::make_shared<Allocation>(kind, Allocation::Origin::kAllocated, context,
                                                 take_block(kind, context->device, size), size);
  allocation->flags = flags;
  add_allocation(allocation);
  return allocation;
}

AllocationPointer allocate_for(Allocation::Origin origin, Kind kind, Device& device, size_t size) {
  auto allocation = std::make_shared<Allocation>(kind, origin, nullptr, take_block(kind, device, size), size);
  allocation->device = &device;
  add_allocation(allocation);
  return allocation;
}

void register_host_memory(const std::shared_ptr<Context>& context, void* address, size_t size,
                          unsigned flags) {
  const auto start = reinterpret_cast<uint64_t>(address);
  require(start != 0 && size != 0 && start + size > start, "the range is empty");
  const std::lock_guard lock(table().mutex);
  if (const auto known = table().overlapping(start, size)) {
    require(known->kind != Kind::kRegistered, "the range overlaps one that is registered already",
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    fail(kInvalidValue, "the range is memory that CUDA allocated");
  }
  const auto locked = std::make_shared<hsa::LockedMemory>(*context->device.gpu.host, address, size);
  const auto allocation = std::make_shared<Allocation>(Kind::kRegistered, Allocation::Origin::kAllocated,
                                                       context, start, size, locked);
  allocation->gpu_address = locked->gpu_address();
  allocation->flags = flags;
  table().enter(allocation);
}

void add_allocation(const AllocationPointer& allocation) {
  const std::lock_guard lock(table().mutex);
  for (const PeerLink& link : table().links) {
    if (link.owner == allocation->context.get() && allocation->kind == Kind::kDevice) {
      add_peer(*allocation, link.user->device);
    }
  }
  if (allocation->is_svm()) {
    for (const Device* device : table().devices_in_use) add_peer(*allocation, *device);
  }
  table().enter(allocation);
}

bool remove_allocation(const Allocation& allocation) {
  AllocationPointer removed;  // Freed after the lock is released.
  const std::lock_guard lock(table().mutex);
  removed = table().overlapping(allocation.address, 1);
  if (removed.get() != &allocation) return false;
  table().by_start.erase(allocation.address);
  table().by_start.erase(allocation.gpu_address);
  return true;
}

AllocationPointer find_allocation(uint64_t address) {
  const std::shared_lock lock(table().mutex);
  return table().overlapping(address, 1);
}

void free_allocation(Allocation& allocation) {
  // Any context may have been using host memory, or a peer's.
  std::shared_lock lock(table().mutex);
  const bool is_shared = allocation.is_on_host() || !allocation.chunk->users.empty() || !allocation.context;
  lock.unlock();
  if (is_shared) synchronize_all_contexts();
  if (allocation.context) allocation.context->synchronize();
  require(remove_allocation(allocation), "the memory has been freed already");
}

void free_in_stream(Stream& stream, uint64_t address) {
  const auto allocation = find_allocation(address);
  if (!allocation || allocation->address != address || !allocation->can_be_freed_as_device_memory()) {
    fail(kInvalidValue, text("{:#x} is not the start of device memory, or has been freed", address));
  }
  require(remove_allocation(*allocation), "the memory has been freed already");
  if (!allocation->chunk->arena) return keep_until(stream.mark(), allocation);
  if (is_checking_memory())
    stream.call_on_host([address](int /*error*/) { note_allocation(address, 0, false); });
  allocation->give_back_block({stream.id(), stream.mark()});
}

void release_allocations_of(const Context& context) {
  std::unique_lock lock(table().mutex);
  std::erase_if(table().by_start, [&](const auto& entry) { return entry.second->context.get() == &context; });
  std::erase_if(table().links,
                [&](const PeerLink& link) { return link.user == &context || link.owner == &context; });
  lock.unlock();
  release_idle_memory();
}

bool share_with(Allocation& allocation, const Device& device) {
  if (allocation.origin == Allocation::Origin::kMapping) return is_mapped_for(device, allocation.address, 1);
  if (!allocation.is_svm()) {
    if (allocation.is_on_host() || allocation.device == &device) return true;
    if (!device.can_access_peer(*allocation.device)) return false;
  }
  const std::lock_guard lock(table().mutex);
  add_peer(allocation, device);
  return true;
}

void share_pool_with(CUmemoryPool pool, const Device& device) {
  const std::lock_guard lock(table().mutex);
  add_peer_where(device, [&](const Allocation& allocation) { return allocation.pool == pool; });
}

void share_managed_memory_with(const Device& device) {
  const std::lock_guard lock(table().mutex);
  if (std::ranges::count(table().devices_in_use, &device) != 0) return;
  add_peer_where(device, [](const Allocation& allocation) { return allocation.is_svm(); });
  table().devices_in_use.push_back(&device);
}

void enable_peer_access(const Context& user, const Context& owner) {
  require(&user.device != &owner.device, "a device cannot be its own peer", CUDA_ERROR_INVALID_DEVICE);
  require(user.device.can_access_peer(owner.device), "no link lets the one GPU reach the other's memory",
          CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  const std::lock_guard lock(table().mutex);
  if (std::ranges::count(table().links, PeerLink{&user, &owner}) != 0)
    fail(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  add_peer_where(user.device, [&](const Allocation& allocation) {
    return allocation.context.get() == &owner && allocation.kind == Kind::kDevice;
  });
  table().links.push_back({&user, &owner});
}

// Memory that is mapped stays so, because a copy between the two GPUs may be using it.
void disable_peer_access(const Context& user, const Context& owner) {
  const std::lock_guard lock(table().mutex);
  if (std::erase(table().links, PeerLink{&user, &owner}) == 0) fail(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}

}  // namespace transom::core
