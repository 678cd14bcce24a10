#include "core/base/handles.h"

#include "support/handle_table.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace transom::core {
namespace {

// Above every user-space address, and aligned like one.
constexpr uint64_t kFirstId = uint64_t{1} << 56;
constexpr uint64_t kIdStep = 16;

auto& objects() { return immortal<HandleTable<Object, kFirstId, kIdStep>>(); }

// Spares a thread the lock for the handles that it keeps using.
using RecentObjects = std::array<std::weak_ptr<Object>, 251>;

}  // namespace

Object::Object() : id_(objects().new_handle()) {}

void publish_object(const std::shared_ptr<Object>& object) {
  object->is_published = true;
  const auto replaced = objects().insert(object->id(), object);
  if (replaced && replaced != object) replaced->is_published = false;
}

std::shared_ptr<Object> find_object(uint64_t id) {
  auto& recent = thread_state<RecentObjects>()[id / kIdStep % std::tuple_size_v<RecentObjects>];
  if (auto object = recent.lock(); object && object->id() == id && object->is_published) return object;
  auto object = objects().find(id);
  if (object) recent = object;
  return object;
}

std::vector<std::shared_ptr<Object>> find_objects(const std::function<bool(const Object&)>& matches) {
  return objects().find_all(matches);
}

bool retire(const Object& object) {
  const auto removed = objects().remove(object.id());
  if (!removed) return false;
  removed->is_published = false;
  removed->on_retire();
  return true;
}

void fail_on_handle(uint64_t id, const char* noun, int code) {
  if (id == 0) fail(code, text("the {} handle is null", noun));
  const bool was_destroyed = objects().was_issued(id) && find_object(id) == nullptr;
  fail(code,
       text("{:#x} is not a valid {} handle{}", id, noun, was_destroyed ? ": it has been destroyed" : ""));
}

}  // namespace transom::core
