// The driver's objects that applications hold by handle.
#pragma once
#include <algorithm>
#include <atomic>
#include <bit>
#include <functional>
#include <memory>
#include <vector>

#include "stubs/cuda_driver.h"
#include "support/api_error.h"

namespace transom::core {

class Context;

class Object {
 public:
  Object();
  // Takes the place of an earlier object, once published.
  explicit Object(uint64_t id) : id_(id) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  uint64_t id() const { return id_; }

  // The context whose end also ends this object, if there is one.
  virtual const Context* owner() const { return nullptr; }
  // Lets go of other objects when the handle ends, so that they cannot keep one another alive.
  virtual void on_retire() {}

  // Whether its handle is valid. Only this file's functions change it.
  mutable std::atomic<bool> is_published = false;

 private:
  uint64_t id_;
};

class ContextObject : public Object {
 public:
  explicit ContextObject(std::shared_ptr<Context> context) : context(std::move(context)) {}
  const Context* owner() const override { return context.get(); }

  const std::shared_ptr<Context> context;
};

void publish_object(const std::shared_ptr<Object>& object);
std::shared_ptr<Object> find_object(uint64_t id);
std::vector<std::shared_ptr<Object>> find_objects(const std::function<bool(const Object&)>& matches);
// Ends a handle. Returns false if it had ended already.
bool retire(const Object& object);
[[noreturn]] void fail_on_handle(uint64_t id, const char* noun, int code);

// A class that has handles names their type as Handle, and itself as kNoun.
template <class T>
typename T::Handle handle_of(const T& object) {
  return std::bit_cast<typename T::Handle>(object.id());
}

template <class T>
typename T::Handle publish(const std::shared_ptr<T>& object) {
  publish_object(object);
  return handle_of(*object);
}

// Null for another kind. Every launch asks, and an exact match is the quickest to see.
template <class T>
std::shared_ptr<T> as_kind(std::shared_ptr<Object>&& object) {
  const Object* plain = object.get();
  if (plain != nullptr && &typeid(*plain) == &typeid(T))
    return std::static_pointer_cast<T>(std::move(object));
  return std::dynamic_pointer_cast<T>(std::move(object));
}

template <class T>
std::shared_ptr<T> try_find(typename T::Handle handle) {
  return as_kind<T>(find_object(std::bit_cast<uint64_t>(handle)));
}

template <class T>
std::shared_ptr<T> find(typename T::Handle handle, int code = CUDA_ERROR_INVALID_HANDLE) {
  auto object = try_find<T>(handle);
  if (!object) fail_on_handle(std::bit_cast<uint64_t>(handle), T::kNoun, code);
  return object;
}

// Finds an object and ends its handle. Of two threads that try at once, one fails.
template <class T>
std::shared_ptr<T> take(typename T::Handle handle, int code = CUDA_ERROR_INVALID_HANDLE) {
  auto object = find<T>(handle, code);
  if (!retire(*object)) fail_on_handle(object->id(), T::kNoun, code);
  return object;
}

template <class T>
std::vector<std::shared_ptr<T>> all_objects() {
  std::vector<std::shared_ptr<T>> objects;
  for (auto& object :
       find_objects([](const Object& any) { return dynamic_cast<const T*>(&any) != nullptr; })) {
    objects.push_back(std::static_pointer_cast<T>(object));
  }
  return objects;
}

}  // namespace transom::core
