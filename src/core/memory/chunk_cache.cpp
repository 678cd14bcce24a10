#include "core/memory/chunk_cache.h"

#include <utility>

namespace transom::core {

ChunkPointer ChunkCache::take(size_t size) {
  const std::lock_guard lock(mutex_);
  const auto now = Clock::now();
  if (now - std::exchange(last_use_, now) > kLinger) extra_bytes_ = 0;
  // The newest, so that those which the program has no need of grow old.
  const auto [first, end] = idle_.equal_range(size);
  if (first != end) {
    bytes_ -= size;
    return idle_.extract(std::prev(end)).mapped().first;
  }
  std::erase_if(turned_away_, [&](const auto& entry) { return now - entry.second > kLinger; });
  if (turned_away_.contains(size)) extra_bytes_ += size;
  return nullptr;
}

bool ChunkCache::give_back(ChunkPointer chunk) {
  if (!chunk->is_reusable) return false;
  const std::lock_guard lock(mutex_);
  const size_t size = chunk->size;
  if (bytes_ + size > usual_bytes_ + extra_bytes_) {
    turned_away_[size] = Clock::now();
    return false;
  }
  idle_.emplace(size, std::pair(std::move(chunk), Clock::now()));
  return std::exchange(bytes_, bytes_ + size) == 0;
}

bool ChunkCache::release(std::chrono::nanoseconds idle_for) {
  const std::lock_guard lock(mutex_);
  return std::erase_if(idle_, [&, latest = Clock::now() - idle_for](const auto& entry) {
           if (entry.second.second > latest) return false;
           bytes_ -= entry.first;
           return true;
         }) != 0;
}

uint64_t ChunkCache::bytes() {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

uint64_t ChunkCache::bytes_plus(const std::function<uint64_t()>& other) {
  const std::lock_guard lock(mutex_);
  return bytes_ + other();
}

}  // namespace transom::core
