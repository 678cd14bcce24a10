#include "core/memory/pool.h"

#include "core/device/device_list.h"
#include "support/arithmetic.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

using enum Arena::Figure;
using PoolPointer = std::shared_ptr<MemoryPool>;
// The host is device -1, and its NUMA nodes are those below that.
using PoolKey = std::pair<int, CUmemAllocationType>;

struct PoolRegistry {
  std::mutex mutex;
  std::map<PoolKey, PoolPointer> defaults;
  std::map<PoolKey, PoolPointer> current;
};

PoolKey key_of(const CUmemLocation& location, CUmemAllocationType type) {
  require(type == CU_MEM_ALLOCATION_TYPE_PINNED || type == CU_MEM_ALLOCATION_TYPE_MANAGED,
          "the allocation type is unknown");
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) {
    require(location.id >= 0 && location.id < std::ssize(devices()), "the location is not a device");
    return {location.id, type};
  }
  require(location.type == CU_MEM_LOCATION_TYPE_HOST || location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA ||
              (location.type == CU_MEM_LOCATION_TYPE_NONE && type == CU_MEM_ALLOCATION_TYPE_MANAGED),
          "a pool cannot have this location");
  return {location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA ? -2 - std::max(location.id, 0) : -1, type};
}

Allocation::Kind kind_of(const CUmemPoolProps& properties) {
  const auto [device, type] = key_of(properties.location, properties.allocType);
  if (type == CU_MEM_ALLOCATION_TYPE_MANAGED) return Allocation::Kind::kManaged;
  return device < 0 ? Allocation::Kind::kPinned : Allocation::Kind::kDevice;
}

Heap& heap_of(const CUmemPoolProps& properties) {
  const CUmemLocation& location = properties.location;
  const Allocation::Kind kind = kind_of(properties);
  if (kind == Allocation::Kind::kPinned && location.type == CU_MEM_LOCATION_TYPE_HOST_NUMA)
    return pinned_heap(numa_node(location.id));
  return heap_for(kind, device_at(location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : 0));
}

}  // namespace

MemoryPool::MemoryPool(const CUmemPoolProps& properties, bool is_imported)
    : properties(properties),
      is_imported(is_imported),
      kind_(kind_of(properties)),
      device_(kind_ == Allocation::Kind::kDevice ? &device_at(properties.location.id) : nullptr),
      heap_(heap_of(properties)),
      arena_(heap_.make_pool()) {
  if (properties.maxSize != 0) arena_->max_bytes = align_up(properties.maxSize, kChunkBytes);
  require(properties.handleTypes == CU_MEM_HANDLE_TYPE_NONE ||
              (properties.handleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && device_ != nullptr),
          "only device memory can be shared, and only by file descriptor", CUDA_ERROR_NOT_SUPPORTED);
}

AllocationPointer MemoryPool::allocate(Stream& stream, size_t size) {
  require(!is_imported, "an imported pool cannot allocate");
  BlockRequest request = BlockRequest::for_bytes(size);
  request.stream_id = stream.id();
  auto allocation = std::make_shared<Allocation>(kind_, Allocation::Origin::kPool, nullptr,
                                                 heap_.allocate(request, arena_.get()), size);
  allocation->device = device_ != nullptr ? device_ : &stream.context->device;
  allocation->pool = handle_of(*this);
  const std::lock_guard lock(mutex_);
  for (const Device* peer : peers_) share_with(*allocation, *peer);
  add_allocation(allocation);
  return allocation;
}

// Whoever trims a pool wants other processes to have the memory.
void MemoryPool::trim_to(uint64_t bytes) {
  arena_->trim_to(bytes);
  heap_.release_cached();
}

void MemoryPool::on_retire() {
  arena_->release_threshold = 0;
  trim_to(0);
  expect_trim();
}

void MemoryPool::read_attribute(CUmemPool_attribute attribute, void* value) {
  const std::lock_guard lock(mutex_);
  const auto bytes = out(static_cast<uint64_t*>(value));
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return bytes.set(arena_->release_threshold);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return bytes.set(arena_->usage(kReserved).current);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return bytes.set(arena_->usage(kReserved).highest);
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return bytes.set(arena_->usage(kUsed).current);
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return bytes.set(arena_->usage(kUsed).highest);
    default:
      require(attribute >= 1 && attribute <= std::ssize(reuse_policies_), "there is no such pool attribute");
      *static_cast<int*>(value) = reuse_policies_[attribute - 1];
  }
}

void MemoryPool::write_attribute(CUmemPool_attribute attribute, const void* value) {
  const std::lock_guard lock(mutex_);
  const auto bytes = [&] { return deref(static_cast<const uint64_t*>(value)); };
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: arena_->release_threshold = bytes(); return expect_trim();
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return arena_->reset_highest(kReserved, bytes());
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return arena_->reset_highest(kUsed, bytes());
    default:
      require(attribute >= 1 && attribute <= std::ssize(reuse_policies_), "the pool attribute cannot be set");
      reuse_policies_[attribute - 1] = deref(static_cast<const int*>(value)) != 0 ? 1 : 0;
  }
}

CUmemAccess_flags MemoryPool::access(const CUmemLocation& location) {
  const int ordinal = key_of(location, CU_MEM_ALLOCATION_TYPE_PINNED).first;
  const std::lock_guard lock(mutex_);
  const bool has_access =
      device_ == nullptr ||
      (ordinal >= 0 && (ordinal == device_->ordinal || peers_.contains(&device_at(ordinal))));
  return has_access ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE;
}

void MemoryPool::set_access(const CUmemAccessDesc& access) {
  require(access.location.type == CU_MEM_LOCATION_TYPE_DEVICE, "access is given to devices");
  const Device& peer = device_at(access.location.id);
  const bool grants = access.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  require(grants || access.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE, "access to a pool is all or nothing");
  if (device_ == nullptr) return;
  if (&peer == device_)
    return require(grants, "a pool's own device always has access", CUDA_ERROR_INVALID_DEVICE);
  const std::lock_guard lock(mutex_);
  if (!grants) {
    peers_.erase(&peer);
    return;
  }
  require(peer.can_access_peer(*device_), "no link lets that device reach the pool",
          CUDA_ERROR_INVALID_DEVICE);
  peers_.insert(&peer);
  share_pool_with(handle_of(*this), peer);
}

PoolPointer default_pool(const CUmemLocation& location, CUmemAllocationType type) {
  auto& registry = immortal<PoolRegistry>();
  const PoolKey key = key_of(location, type);
  const std::lock_guard lock(registry.mutex);
  auto& pool = registry.defaults[key];
  if (!pool) {
    pool = std::make_shared<MemoryPool>(CUmemPoolProps{.allocType = type, .location = location});
    publish(pool);
  }
  return pool;
}

PoolPointer current_pool(const CUmemLocation& location, CUmemAllocationType type) {
  auto fallback = default_pool(location, type);
  auto& registry = immortal<PoolRegistry>();
  const std::lock_guard lock(registry.mutex);
  const auto chosen = registry.current.find(key_of(location, type));
  return chosen == registry.current.end() ? fallback : chosen->second;
}

void set_current_pool(const CUmemLocation& location, CUmemAllocationType type, const PoolPointer& pool) {
  const PoolKey key = key_of(location, type);
  require(key == key_of(pool->properties.location, pool->properties.allocType) && !pool->is_imported,
          "the pool is for another location or type of memory");
  auto& registry = immortal<PoolRegistry>();
  const std::lock_guard lock(registry.mutex);
  registry.current[key] = pool;
}

void destroy_pool(const PoolPointer& pool) {
  require(pool != default_pool(pool->properties.location, pool->properties.allocType),
          "a default pool cannot be destroyed");
  auto& registry = immortal<PoolRegistry>();
  const std::lock_guard lock(registry.mutex);
  std::erase_if(registry.current, [&](const auto& entry) { return entry.second == pool; });
  retire(*pool);
}

}  // namespace transom::core
