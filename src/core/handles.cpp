#include "core/handles.h"

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "support/lifetime.h"
#include "support/text.h"

namespace transom::core {
namespace {

// Above every user-space address, and aligned like one.
constexpr uint64_t kFirstId = uint64_t{1} << 56;
constexpr uint64_t kIdStep = 16;

// Sharded, so that threads which use different handles share no lock.
struct alignas(64) Shard {
  std::mutex mutex;
  std::unordered_map<uint64_t, std::shared_ptr<Object>> objects;
};
using Shards = std::array<Shard, 64>;

// Spares a thread the lock for the handles that it keeps using.
using RecentObjects = std::array<std::weak_ptr<Object>, 251>;

Shard& shard_of(uint64_t id) { return immortal<Shards>()[id / kIdStep % std::tuple_size_v<Shards>]; }

std::atomic<uint64_t> next_id = kFirstId;

}  // namespace

Object::Object() : id_(next_id.fetch_add(kIdStep)) {}

void publish_object(const std::shared_ptr<Object>& object) {
  std::shared_ptr<Object> replaced = object;
  Shard& shard = shard_of(object->id());
  const std::lock_guard lock(shard.mutex);
  shard.objects[object->id()].swap(replaced);
  if (replaced) replaced->is_published = false;
  object->is_published = true;
}

std::shared_ptr<Object> find_object(uint64_t id) {
  auto& recent = thread_state<RecentObjects>()[id / kIdStep % std::tuple_size_v<RecentObjects>];
  if (auto object = recent.lock(); object && object->id() == id && object->is_published) return object;
  Shard& shard = shard_of(id);
  const std::lock_guard lock(shard.mutex);
  const auto found = shard.objects.find(id);
  if (found == shard.objects.end()) return nullptr;
  recent = found->second;
  return found->second;
}

std::vector<std::shared_ptr<Object>> find_objects(const std::function<bool(const Object&)>& matches) {
  std::vector<std::shared_ptr<Object>> found;
  for (Shard& shard : immortal<Shards>()) {
    const std::lock_guard lock(shard.mutex);
    for (const auto& [id, object] : shard.objects) {
      if (matches(*object)) found.push_back(object);
    }
  }
  return found;
}

bool retire(const Object& object) {
  Shard& shard = shard_of(object.id());
  std::unique_lock lock(shard.mutex);
  const auto entry = shard.objects.extract(object.id());
  if (entry) entry.mapped()->is_published = false;
  lock.unlock();
  if (entry) entry.mapped()->on_retire();
  return !entry.empty();
}

void fail_on_handle(uint64_t id, const char* noun, int code) {
  if (id == 0) fail(code, text("the {} handle is null", noun));
  const bool was_ours = id >= kFirstId && id < next_id && id % kIdStep == 0;
  const bool was_destroyed = was_ours && find_object(id) == nullptr;
  fail(code,
       text("{:#x} is not a valid {} handle{}", id, noun, was_destroyed ? ": it has been destroyed" : ""));
}

}  // namespace transom::core
