#include "core/memory/pool.h"

#include "core/device/device_list.h"
#include "core/device/emulator_checks.h"
#include "support/arithmetic.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace transom::core {
namespace {

using PoolPointer = std::shared_ptr<MemoryPool>;
// Host locations all share device -1: ROCr gives us one pool of host memory.
using PoolKey = std::pair<int, CUmemAllocationType>;

struct PoolRegistry {
  std::mutex mutex;
  std::map<PoolKey, PoolPointer> defaults;
  std::map<PoolKey, PoolPointer> current;
  std::set<PoolPointer> with_spare_blocks;
  std::atomic<bool> has_spare_blocks = false;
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
  return {-1, type};
}

Allocation::Kind kind_of(const CUmemPoolProps& properties) {
  const auto [device, type] = key_of(properties.location, properties.allocType);
  if (type == CU_MEM_ALLOCATION_TYPE_MANAGED) return Allocation::Kind::kManaged;
  return device < 0 ? Allocation::Kind::kPinned : Allocation::Kind::kDevice;
}

}  // namespace

MemoryPool::MemoryPool(const CUmemPoolProps& properties, bool is_imported)
    : properties(properties),
      is_imported(is_imported),
      kind_(kind_of(properties)),
      device_(kind_ == Allocation::Kind::kDevice ? &device_at(properties.location.id) : nullptr) {
  require(properties.handleTypes == CU_MEM_HANDLE_TYPE_NONE ||
              (properties.handleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && device_ != nullptr),
          "only device memory can be shared, and only by file descriptor", CUDA_ERROR_NOT_SUPPORTED);
}

// Never makes one stream wait for another: that could deadlock, and no policy demands it.
std::shared_ptr<const hsa::Memory> MemoryPool::reuse_block(Stream& stream, size_t size) {
  const std::lock_guard lock(mutex_);
  for (auto block = spare_.lower_bound(size); block != spare_.end() && block->first / 2 <= size; ++block) {
    if (block->second.stream_id == stream.id() || block->second.is_idle())
      return spare_.extract(block).mapped().memory;
  }
  return nullptr;
}

std::shared_ptr<const hsa::Memory> MemoryPool::new_block(size_t size) {
  const auto attempt = [&] {
    const std::lock_guard lock(mutex_);
    require(properties.maxSize == 0 || saturating_sum(reserved_.current, size) <= properties.maxSize,
            "the pool has reached its maximum size", CUDA_ERROR_OUT_OF_MEMORY);
    auto memory = std::make_shared<hsa::Memory>(device_ != nullptr ? hsa::Memory::on_gpu(device_->gpu, size)
                                                                   : hsa::Memory::on_host(size));
    reserved_.add(size);
    return memory;
  };
  try {
    return attempt();
  } catch (const ApiError&) {
    for (const auto& pool : all_objects<MemoryPool>()) pool->trim_to(0);
    return attempt();
  }
}

AllocationPointer MemoryPool::allocate(Stream& stream, size_t size) {
  require(!is_imported, "an imported pool cannot allocate");
  const size_t rounded = align_up(size, 4096);
  auto memory = is_checking_memory() ? nullptr : reuse_block(stream, rounded);
  if (!memory) memory = new_block(rounded);
  note_allocation(memory->address(), size, true);
  auto allocation = std::make_shared<Allocation>(kind_, Allocation::Origin::kPool, nullptr, memory->address(),
                                                 size, memory);
  allocation->device = device_ != nullptr ? device_ : &stream.context->device;
  allocation->pool = handle_of(*this);
  allocation->release = [pool = shared_from_this(), memory, size](Stream* freeing) {
    pool->take_back(memory, size, freeing);
  };
  const std::lock_guard lock(mutex_);
  for (const Device* peer : peers_) share_with(*allocation, *peer);
  add_allocation(allocation);
  live_[allocation->address] = allocation;
  used_.add(size);
  return allocation;
}

void MemoryPool::take_back(const std::shared_ptr<const hsa::Memory>& memory, size_t used_bytes,
                           Stream* stream) {
  if (is_checking_memory()) {
    const auto forbid = [address = memory->address()](int /*error*/) { note_allocation(address, 0, false); };
    stream != nullptr ? stream->call_on_host(forbid) : forbid(0);
  }
  SpareBlock block{memory, stream != nullptr ? stream->mark() : nullptr,
                   stream != nullptr ? stream->id() : 0};
  const auto allocation = find_allocation(memory->address());
  require(allocation && remove_allocation(*allocation), "the memory has been freed already");
  std::unique_lock lock(mutex_);
  live_.erase(memory->address());
  used_.current -= used_bytes;
  spare_.emplace(memory->size(), std::move(block));
  lock.unlock();
  auto& registry = immortal<PoolRegistry>();
  const std::lock_guard registry_lock(registry.mutex);
  registry.with_spare_blocks.insert(shared_from_this());
  registry.has_spare_blocks = true;
}

void MemoryPool::trim_to(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  std::erase_if(spare_, [&](const auto& entry) {
    if (reserved_.current <= bytes || !entry.second.is_idle()) return false;
    reserved_.current -= entry.first;
    return true;
  });
}

void MemoryPool::on_retire() {
  release_threshold_ = 0;
  trim_to(0);
}

void MemoryPool::read_attribute(CUmemPool_attribute attribute, void* value) {
  const std::lock_guard lock(mutex_);
  const auto bytes = out(static_cast<uint64_t*>(value));
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: return bytes.set(release_threshold_);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT: return bytes.set(reserved_.current);
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return bytes.set(reserved_.highest);
    case CU_MEMPOOL_ATTR_USED_MEM_CURRENT: return bytes.set(used_.current);
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return bytes.set(used_.highest);
    default:
      require(attribute >= 1 && attribute <= std::ssize(reuse_policies_), "there is no such pool attribute");
      *static_cast<int*>(value) = reuse_policies_[attribute - 1];
  }
}

void MemoryPool::write_attribute(CUmemPool_attribute attribute, const void* value) {
  const std::lock_guard lock(mutex_);
  const auto bytes = [&] { return deref(static_cast<const uint64_t*>(value)); };
  switch (attribute) {
    case CU_MEMPOOL_ATTR_RELEASE_THRESHOLD: release_threshold_ = bytes(); return;
    case CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH: return reserved_.reset_highest(bytes());
    case CU_MEMPOOL_ATTR_USED_MEM_HIGH: return used_.reset_highest(bytes());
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
  for (const auto& [address, weak] : live_) {
    if (const auto allocation = weak.lock()) share_with(*allocation, peer);
  }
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

void trim_pools() {
  auto& registry = immortal<PoolRegistry>();
  if (!registry.has_spare_blocks) return;
  const std::lock_guard lock(registry.mutex);
  std::erase_if(registry.with_spare_blocks, [](const PoolPointer& pool) {
    pool->trim_to(pool->release_threshold_);
    const std::lock_guard pool_lock(pool->mutex_);
    return pool->spare_.empty();
  });
  registry.has_spare_blocks = !registry.with_spare_blocks.empty();
}

void free_in_stream(Stream& stream, uint64_t address) {
  const auto allocation = find_allocation(address);
  if (!allocation || allocation->address != address || !allocation->can_be_freed_as_device_memory()) {
    fail(kInvalidValue, text("{:#x} is not the start of device memory, or has been freed", address));
  }
  if (allocation->release) return allocation->release(&stream);
  require(remove_allocation(*allocation), "the memory has been freed already");
  keep_until(stream.mark(), allocation);
}

}  // namespace transom::core
