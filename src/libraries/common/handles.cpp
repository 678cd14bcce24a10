#include "libraries/common/handles.h"

#include <mutex>
#include <unordered_map>

#include "support/lifetime.h"

namespace transom::maths {
namespace {

struct Registry {
  std::mutex mutex;
  uintptr_t last_handle = 0;
  std::unordered_map<uintptr_t, std::unique_ptr<Object>> objects;
};

}  // namespace

uintptr_t publish_object(std::unique_ptr<Object> object) {
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  object->handle = ++registry.last_handle;
  registry.objects.emplace(registry.last_handle, std::move(object));
  return registry.last_handle;
}

Object* find_object(uintptr_t handle) {
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.objects.find(handle);
  return found == registry.objects.end() ? nullptr : found->second.get();
}

void destroy_object(const Object& object) {
  auto& registry = immortal<Registry>();
  std::unique_lock lock(registry.mutex);
  const auto node = registry.objects.extract(object.handle);
  lock.unlock();  // The destructor may wait for the GPU.
}

}  // namespace transom::maths
