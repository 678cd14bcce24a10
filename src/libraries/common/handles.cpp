#include "libraries/common/handles.h"

#include "support/handle_table.h"
#include "support/lifetime.h"

namespace transom::maths {
namespace {

// Small numbers, so that they fit cuFFT's int.
auto& objects() { return immortal<HandleTable<Object, 1, 1>>(); }

}  // namespace

uintptr_t publish_object(std::unique_ptr<Object> object) {
  const uintptr_t handle = object->handle = objects().new_handle();
  objects().insert(handle, std::move(object));
  return handle;
}

Object* find_object(uintptr_t handle) { return objects().find(handle).get(); }

void destroy_object(const Object& object) { objects().remove(object.handle); }

}  // namespace transom::maths
