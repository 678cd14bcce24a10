#include "core/memory/allocation.h"

#include <shared_mutex>

#include "core/device/emulator_checks.h"
#include "core/memory/virtual_memory.h"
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

  // The last allocation that overlaps a range.
  AllocationPointer overlapping(uint64_t address, size_t size) const {
    auto after = by_start.upper_bound(address + size - 1);
    if (after == by_start.begin()) return nullptr;
    const auto& [start, allocation] = *--after;
    return start + allocation->size > address ? allocation : nullptr;
  }
};

AllocationTable& table() { return immortal<AllocationTable>(); }

void add_peer(Allocation& allocation, const Device& device) {
  if (std::ranges::count(allocation.peers, device.gpu.agent.handle, &hsa_agent_t::handle) != 0) return;
  auto agents = allocation.peers;
  agents.insert(agents.end(), {device.gpu.agent, allocation.device->gpu.agent});
  hsa::allow_access(allocation.address, agents);
  allocation.peers.push_back(device.gpu.agent);
}

}  // namespace

Allocation::Allocation(Kind kind, Origin origin, std::shared_ptr<Context> context, uint64_t address,
                       size_t size, Resource backing)
    : kind(kind),
      origin(origin),
      context(context && context->primary ? context->primary : std::move(context)),
      device(this->context ? &this->context->device : nullptr),
      address(address),
      gpu_address(address),
      size(size),
      id(Object().id()),
      backing(std::move(backing)),
      hints(kind == Kind::kManaged ? std::make_unique<ManagedHints>() : nullptr) {}

AllocationPointer allocate(const std::shared_ptr<Context>& context, Kind kind, size_t size, unsigned flags) {
  require(size != 0, "the size is 0");
  const auto memory = std::make_shared<hsa::Memory>(
      kind == Kind::kDevice ? hsa::Memory::on_gpu(context->device.gpu, size) : hsa::Memory::on_host(size));
  auto allocation = std::make_shared<Allocation>(kind, Allocation::Origin::kAllocated, context,
                                                 memory->address(), size, memory);
  allocation->flags = flags;
  note_allocation(allocation->address, size, true);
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
  const auto locked = std::make_shared<hsa::LockedMemory>(address, size);
  const auto allocation = std::make_shared<Allocation>(Kind::kRegistered, Allocation::Origin::kAllocated,
                                                       context, start, size, locked);
  allocation->gpu_address = locked->gpu_address();
  allocation->flags = flags;
  table().by_start[start] = table().by_start[allocation->gpu_address] = allocation;
}

void add_allocation(const AllocationPointer& allocation) {
  const std::lock_guard lock(table().mutex);
  for (const PeerLink& link : table().links) {
    if (link.owner == allocation->context.get() && allocation->kind == Kind::kDevice) {
      add_peer(*allocation, link.user->device);
    }
  }
  table().by_start[allocation->address] = allocation;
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

void free_allocation(const Allocation& allocation) {
  // Any context may have been using host memory, or a peer's.
  std::shared_lock lock(table().mutex);
  const bool is_shared = allocation.is_on_host() || !allocation.peers.empty() || !allocation.context;
  lock.unlock();
  if (is_shared) synchronize_all_contexts();
  if (allocation.context) allocation.context->synchronize();
  if (allocation.release) return allocation.release(nullptr);
  require(remove_allocation(allocation), "the memory has been freed already");
}

void release_allocations_of(const Context& context) {
  const std::lock_guard lock(table().mutex);
  std::erase_if(table().by_start, [&](const auto& entry) { return entry.second->context.get() == &context; });
  std::erase_if(table().links,
                [&](const PeerLink& link) { return link.user == &context || link.owner == &context; });
}

bool share_with(Allocation& allocation, const Device& device) {
  if (allocation.is_on_host() || allocation.device == &device) return true;
  if (allocation.origin == Allocation::Origin::kMapping) return is_mapped_for(device, allocation.address, 1);
  if (!device.can_access_peer(*allocation.device)) return false;
  const std::lock_guard lock(table().mutex);
  add_peer(allocation, device);
  return true;
}

void enable_peer_access(const Context& user, const Context& owner) {
  require(&user.device != &owner.device, "a device cannot be its own peer", CUDA_ERROR_INVALID_DEVICE);
  require(user.device.can_access_peer(owner.device), "no link lets the one GPU reach the other's memory",
          CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
  const std::lock_guard lock(table().mutex);
  if (std::ranges::count(table().links, PeerLink{&user, &owner}) != 0)
    fail(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  for (const auto& [start, allocation] : table().by_start) {
    if (allocation->context.get() == &owner && allocation->kind == Kind::kDevice)
      add_peer(*allocation, user.device);
  }
  table().links.push_back({&user, &owner});
}

// Memory that is mapped stays so, because a copy between the two GPUs may be using it.
void disable_peer_access(const Context& user, const Context& owner) {
  const std::lock_guard lock(table().mutex);
  if (std::erase(table().links, PeerLink{&user, &owner}) == 0) fail(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
}

}  // namespace transom::core
