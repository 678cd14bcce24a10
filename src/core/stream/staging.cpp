#include "core/stream/staging.h"

#include <bit>

namespace transom::core {

std::shared_ptr<const hsa::Memory> StagingPool::take(size_t bytes) {
  const size_t size = std::bit_ceil(std::max<size_t>(bytes, 4096));
  std::unique_lock lock(mutex_);
  auto spare = spare_.extract(size);
  if (spare) spare_bytes_ -= size;
  lock.unlock();
  return {new hsa::Memory(spare ? std::move(spare.mapped()) : hsa::Memory::on_host(node_, size)),
          [pool = weak_from_this()](hsa::Memory* pointer) {
            const std::unique_ptr<hsa::Memory> buffer(pointer);
            if (const auto alive = pool.lock()) alive->give_back(std::move(*buffer));
          }};
}

void StagingPool::give_back(hsa::Memory buffer) {
  constexpr size_t kMaxSpareBytes = 16 * kLargestBuffer;
  const std::lock_guard lock(mutex_);
  const size_t size = buffer.size();
  if (spare_bytes_ + size > kMaxSpareBytes) return;
  spare_bytes_ += size;
  spare_.emplace(size, std::move(buffer));
}

}  // namespace transom::core
