// Every piece of memory that CUDA knows, by address.
#pragma once
#include "core/memory/heaps.h"
#include "core/memory/managed_hints.h"
#include "core/stream/context.h"

namespace transom::core {

// A program may have millions, so it is kept small.
struct Allocation {
  enum class Kind : uint8_t { kDevice, kPinned, kRegistered, kManaged };
  // Which call made it, and so which one may end it.
  enum class Origin : uint8_t { kAllocated, kModule, kPool, kGraph, kMapping, kOpened };

  // A block of an arena goes back there when the allocation ends.
  Allocation(Kind kind, Origin origin, std::shared_ptr<Context> context, Block block, size_t size);
  // For memory that has a chunk to itself.
  Allocation(Kind kind, Origin origin, std::shared_ptr<Context> context, uint64_t address, size_t size,
             Resource memory);
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  ~Allocation();

  // Call it at most once, and only after the allocation has been removed.
  void give_back_block(const StreamPoint& freed_at);
  // Those of managed memory, made when first asked for.
  ManagedHints& hints() const;
  bool has_hints() const { return hints_ != nullptr; }

  bool is_svm() const { return chunk->is_svm; }
  bool is_on_host() const { return kind != Kind::kDevice; }
  bool is_foreign() const { return origin == Origin::kMapping || origin == Origin::kOpened; }
  bool can_be_freed_as_device_memory() const {
    return origin == Origin::kPool ||
           (origin == Origin::kAllocated && (kind == Kind::kDevice || kind == Kind::kManaged));
  }
  // A pointer into registered memory can be the host's or the GPU's.
  uint64_t offset_of(uint64_t pointer) const {
    return pointer - address < size ? pointer - address : pointer - gpu_address;
  }

  const Kind kind;
  const Origin origin;
  std::atomic<bool> has_synchronous_copies = false;
  unsigned flags = 0;
  const std::shared_ptr<Context> context;  // Null if it outlives every context.
  Device* device;                          // Where it lies; for host memory, the device that was current.
  const uint64_t address;
  uint64_t gpu_address;
  const size_t size;
  const uint64_t id;
  const ChunkPointer chunk;
  CUmemoryPool pool = nullptr;

 private:
  size_t block_size_;  // Zero if it has no block, or has given it back.
  mutable std::atomic<ManagedHints*> hints_ = nullptr;
};

using AllocationPointer = std::shared_ptr<Allocation>;

Heap& heap_for(Allocation::Kind kind, const Device& device);
AllocationPointer allocate(const std::shared_ptr<Context>& context, Allocation::Kind kind, size_t size,
                           unsigned flags = 0);
// Memory that outlives every context.
AllocationPointer allocate_for(Allocation::Origin origin, Allocation::Kind kind, Device& device, size_t size);
void register_host_memory(const std::shared_ptr<Context>& context, void* address, size_t size,
                          unsigned flags);
// Enters memory that was made elsewhere.
void add_allocation(const AllocationPointer& allocation);
bool remove_allocation(const Allocation& allocation);

// The allocation that holds an address, or null.
AllocationPointer find_allocation(uint64_t address);

// Waits for the work that may still use the memory, as CUDA does.
void free_allocation(Allocation& allocation);
// The memory may be reused once the stream has come this far.
void free_in_stream(Stream& stream, uint64_t address);
void release_allocations_of(const Context& context);

// Maps memory for another GPU. Returns false if no link joins the two.
bool share_with(Allocation& allocation, const Device& device);
void share_pool_with(CUmemoryPool pool, const Device& device);
// Managed memory is opened only to the GPUs in use: pages that a second GPU has mapped stay on the host.
void share_managed_memory_with(const Device& device);
// Opens or closes all of `owner`'s device memory, now and in future, to `user`.
void enable_peer_access(const Context& user, const Context& owner);
void disable_peer_access(const Context& user, const Context& owner);

}  // namespace transom::core
