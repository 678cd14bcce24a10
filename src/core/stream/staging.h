#pragma once
#include <map>
#include <memory>
#include <mutex>

#include "hsa/memory.h"

namespace transom::core {

// Pinned buffers through which pageable memory reaches the GPU. Pinning is slow, so they are reused.
class StagingPool : public std::enable_shared_from_this<StagingPool> {
 public:
  static constexpr size_t kLargestBuffer = 2 << 20;

  explicit StagingPool(const hsa::HostNode& node) : node_(node) {}

  // The buffer comes back to the pool with its last reference.
  std::shared_ptr<const hsa::Memory> take(size_t bytes);

 private:
  void give_back(hsa::Memory buffer);

  const hsa::HostNode& node_;
  std::mutex mutex_;
  std::multimap<size_t, hsa::Memory> spare_;
  size_t spare_bytes_ = 0;
};

}  // namespace transom::core
