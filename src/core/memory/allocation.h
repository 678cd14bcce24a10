// Every piece of memory that CUDA knows, by address.
#pragma once
#include "core/memory/managed_hints.h"
#include "core/stream/context.h"

namespace transom::core {

struct Allocation {
  enum class Kind { kDevice, kPinned, kRegistered, kManaged };
  // Which call made it, and so which one may end it.
  enum class Origin { kAllocated, kModule, kPool, kMapping, kOpened };

  Allocation(Kind kind, Origin origin, std::shared_ptr<Context> context, uint64_t address, size_t size,
             Resource backing);

  bool is_on_host() const { return kind != Kind::kDevice; }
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
  const std::shared_ptr<Context> context;  // Null if it outlives every context.
  Device* device;                          // Where it lies; for host memory, the device that was current.
  const uint64_t address;
  uint64_t gpu_address;
  const size_t size;
  const uint64_t id;
  const Resource backing;
  unsigned flags = 0;
  std::atomic<bool> has_synchronous_copies = false;
  std::unique_ptr<ManagedHints> hints;
  CUmemoryPool pool = nullptr;
  // Where freeing is more than removal. It is told the stream that frees, or null if all work has finished.
  std::function<void(Stream*)> release;
  std::vector<hsa_agent_t> peers;  // Under the table's lock.
};

using AllocationPointer = std::shared_ptr<Allocation>;

AllocationPointer allocate(const std::shared_ptr<Context>& context, Allocation::Kind kind, size_t size,
                           unsigned flags = 0);
void register_host_memory(const std::shared_ptr<Context>& context, void* address, size_t size,
                          unsigned flags);
// Enters memory that was made elsewhere.
void add_allocation(const AllocationPointer& allocation);
bool remove_allocation(const Allocation& allocation);

// The allocation that holds an address, or null.
AllocationPointer find_allocation(uint64_t address);

// Waits for the work that may still use the memory, as CUDA does.
void free_allocation(const Allocation& allocation);
void release_allocations_of(const Context& context);

// Maps device memory for another GPU. Returns false if no link joins the two.
bool share_with(Allocation& allocation, const Device& device);
// Opens or closes all of `owner`'s device memory, now and in future, to `user`.
void enable_peer_access(const Context& user, const Context& owner);
void disable_peer_access(const Context& user, const Context& owner);

}  // namespace transom::core
