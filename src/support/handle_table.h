// The objects behind an API's handles. A handle is a number that is never used again and is never an
// address, so a stale or foreign one is refused without being followed.
#pragma once
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace transom {

// Handles count up from kFirst by kStep. An object that leaves is returned, so that its destructor, which may
// wait for the GPU or come back here, runs under no lock.
template <class Object, uint64_t kFirst, uint64_t kStep>
class HandleTable {
 public:
  using Pointer = std::shared_ptr<Object>;

  uint64_t new_handle() { return next_.fetch_add(kStep); }
  bool was_issued(uint64_t handle) const {
    return handle >= kFirst && handle < next_ && (handle - kFirst) % kStep == 0;
  }

  // Returns the object that had the handle before, if any.
  Pointer insert(uint64_t handle, Pointer object) {
    Shard& shard = shard_of(handle);
    const std::lock_guard lock(shard.mutex);
    shard.objects[handle].swap(object);
    return object;
  }

  // These two return null if the handle names nothing.
  Pointer find(uint64_t handle) {
    Shard& shard = shard_of(handle);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.objects.find(handle);
    return found == shard.objects.end() ? nullptr : found->second;
  }
  Pointer remove(uint64_t handle) {
    Shard& shard = shard_of(handle);
    const std::lock_guard lock(shard.mutex);
    auto entry = shard.objects.extract(handle);
    return entry ? std::move(entry.mapped()) : nullptr;
  }

  template <class Predicate>
  std::vector<Pointer> find_all(const Predicate& matches) {
    std::vector<Pointer> found;
    for (Shard& shard : shards_) {
      const std::lock_guard lock(shard.mutex);
      for (const auto& [handle, object] : shard.objects) {
        if (matches(*object)) found.push_back(object);
      }
    }
    return found;
  }

 private:
  // Sharded, so that threads which use different handles share no lock.
  struct alignas(64) Shard {
    std::mutex mutex;
    std::unordered_map<uint64_t, Pointer> objects;
  };

  Shard& shard_of(uint64_t handle) { return shards_[handle / kStep % shards_.size()]; }

  std::array<Shard, 64> shards_;
  std::atomic<uint64_t> next_ = kFirst;
};

}  // namespace transom
