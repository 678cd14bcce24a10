#pragma once
#include "core/memory/virtual_memory.h"

namespace transom::core {

// The device memory of an array, or of all the levels or planes of one.
class ArrayMemory {
 public:
  // Each level and plane starts on a multiple of this.
  static constexpr size_t kAlignment = 512;

  // A deferred one has no memory until the application maps some.
  ArrayMemory(const std::shared_ptr<Context>& context, size_t size, bool is_deferred);

  // 0 while it has no memory.
  uint64_t address() const { return address_; }

  // The caller has waited for the work that uses the memory.
  void map(const std::shared_ptr<PhysicalAllocation>& physical, uint64_t offset);
  void release();

  Device& device;
  const size_t size;
  const bool is_deferred;

 private:
  std::mutex mutex_;
  std::atomic<uint64_t> address_ = 0;
  AllocationPointer allocation_;
  uint64_t mapping_ = 0;
  size_t mapping_size_ = 0;
};

}  // namespace transom::core
