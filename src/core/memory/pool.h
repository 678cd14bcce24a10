// Stream-ordered allocation.
#pragma once
#include "core/memory/allocation.h"

namespace transom::core {

// A current figure, and the highest that it has been.
struct Usage {
  uint64_t current = 0;
  uint64_t highest = 0;

  void add(uint64_t bytes) { highest = std::max(highest, current += bytes); }
  void reset_highest(uint64_t requested) {
    require(requested == 0, "a high-water mark can only be reset, with 0");
    highest = current;
  }
};

// Keeps freed blocks for reuse. It belongs to no context.
class MemoryPool : public Object, public std::enable_shared_from_this<MemoryPool> {
 public:
  using Handle = CUmemoryPool;
  static constexpr const char* kNoun = "memory pool";

  explicit MemoryPool(const CUmemPoolProps& properties, bool is_imported = false);

  AllocationPointer allocate(Stream& stream, size_t size);
  // Frees the blocks that no stream can still be using, until no more than this is reserved.
  void trim_to(uint64_t bytes);

  void read_attribute(CUmemPool_attribute attribute, void* value);
  void write_attribute(CUmemPool_attribute attribute, const void* value);
  CUmemAccess_flags access(const CUmemLocation& location);
  void set_access(const CUmemAccessDesc& access);
  void on_retire() override;

  const CUmemPoolProps properties;
  const bool is_imported;

 private:
  friend void trim_pools();

  struct SpareBlock {
    std::shared_ptr<const hsa::Memory> memory;
    MarkerPointer freed_at;
    uint64_t stream_id = 0;

    bool is_idle() const {
      return !freed_at || freed_at->is_reached() || freed_at->sticky_error->code() != 0;
    }
  };

  std::shared_ptr<const hsa::Memory> reuse_block(Stream& stream, size_t size);
  std::shared_ptr<const hsa::Memory> new_block(size_t size);
  void take_back(const std::shared_ptr<const hsa::Memory>& memory, size_t used_bytes, Stream* stream);

  const Allocation::Kind kind_;
  Device* const device_;  // Null for host memory.
  std::mutex mutex_;
  std::multimap<size_t, SpareBlock> spare_;
  std::map<uint64_t, std::weak_ptr<Allocation>> live_;
  std::set<const Device*> peers_;
  std::atomic<uint64_t> release_threshold_ = 0;
  std::array<int, 3> reuse_policies_{1, 1, 1};
  Usage reserved_;
  Usage used_;
};

std::shared_ptr<MemoryPool> default_pool(const CUmemLocation& location, CUmemAllocationType type);
std::shared_ptr<MemoryPool> current_pool(const CUmemLocation& location, CUmemAllocationType type);
void set_current_pool(const CUmemLocation& location, CUmemAllocationType type,
                      const std::shared_ptr<MemoryPool>& pool);
void destroy_pool(const std::shared_ptr<MemoryPool>& pool);

// Brings every pool down to its release threshold, as each synchronisation does.
void trim_pools();

// The memory may be reused once the stream has come this far.
void free_in_stream(Stream& stream, uint64_t address);

}  // namespace transom::core
