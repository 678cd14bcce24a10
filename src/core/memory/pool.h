// Stream-ordered allocation.
#pragma once
#include "core/memory/allocation.h"

namespace transom::core {

// Keeps freed blocks for reuse. It belongs to no context.
class MemoryPool : public Object {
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
  const Allocation::Kind kind_;
  Device* const device_;  // Null for host memory.
  Heap& heap_;
  const std::shared_ptr<Arena> arena_;
  std::mutex mutex_;
  std::set<const Device*> peers_;
  std::array<int, 3> reuse_policies_{1, 1, 1};
};

std::shared_ptr<MemoryPool> default_pool(const CUmemLocation& location, CUmemAllocationType type);
std::shared_ptr<MemoryPool> current_pool(const CUmemLocation& location, CUmemAllocationType type);
void set_current_pool(const CUmemLocation& location, CUmemAllocationType type,
                      const std::shared_ptr<MemoryPool>& pool);
void destroy_pool(const std::shared_ptr<MemoryPool>& pool);

}  // namespace transom::core
