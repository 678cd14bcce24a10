// The objects behind a library's handles, plans and descriptors.
#pragma once
#include <cstdint>
#include <memory>

#include "libraries/common/status.h"

namespace transom::maths {

// Derive from this. A body that takes `Derived&` where the ABI has a handle gets the object, checked.
struct Object {
  virtual ~Object() = default;
  uintptr_t handle = 0;
};

uintptr_t publish_object(std::unique_ptr<Object> object);
// Null if the handle names none.
Object* find_object(uintptr_t handle);
void destroy_object(const Object& object);

template <class Handle>
void publish(Handle* handle, std::unique_ptr<Object> object) {
  Handle& target = deref(handle);
  target = (Handle)publish_object(std::move(object));  // A pointer or an integer.
}

template <class T, class Handle>
T& find(Handle handle) {
  T* object = dynamic_cast<T*>(find_object((uintptr_t)handle));
  if (object == nullptr) fail_with(kStatuses.bad_handle, "a handle is null, destroyed or of another kind");
  return *object;
}

// The bodies of the functions that only make or destroy an object.
template <class T, class Handle>
void create(Handle* handle) {
  publish(handle, std::make_unique<T>());
}

template <class T>
void destroy(T& object) {
  destroy_object(object);
}

}  // namespace transom::maths
