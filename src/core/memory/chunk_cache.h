// Idle chunks wait here for a moment, since a program that frees memory often allocates the same again.
#pragma once
#include <functional>
#include <map>

#include "core/memory/chunk.h"

namespace transom::core {

class ChunkCache {
 public:
  // Other processes cannot have what lies here, so it stays no longer than this.
  static constexpr auto kLinger = std::chrono::seconds(2);

  explicit ChunkCache(uint64_t usual_bytes) : usual_bytes_(usual_bytes) {}

  // One of exactly this size, or null.
  ChunkPointer take(size_t size);
  // Frees the chunk if there is no room. Returns whether the cache has stopped being empty.
  bool give_back(ChunkPointer chunk);
  // Frees those that have been idle for this long. Returns whether there were any.
  bool release(std::chrono::nanoseconds idle_for = {});
  uint64_t bytes();
  // No chunk moves from here to the other figure meanwhile.
  uint64_t bytes_plus(const std::function<uint64_t()>& other);

 private:
  using Clock = std::chrono::steady_clock;

  const uint64_t usual_bytes_;
  std::mutex mutex_;
  std::multimap<size_t, std::pair<ChunkPointer, Clock::time_point>> idle_;
  uint64_t bytes_ = 0;
  // Room is added for what was turned away and then soon asked for, and lasts while the cache is in use.
  uint64_t extra_bytes_ = 0;
  std::map<size_t, Clock::time_point> turned_away_;
  Clock::time_point last_use_;
};

}  // namespace transom::core
