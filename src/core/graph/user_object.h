#pragma once
#include <atomic>

#include "core/base/handles.h"
#include "core/base/host_threads.h"

namespace transom::core {

// Something of the application's that graphs keep alive. Its destructor runs on one of our threads.
class UserObject : public Object {
 public:
  using Handle = CUuserObject;
  static constexpr const char* kNoun = "user object";

  UserObject(CUhostFn destroy, void* data, unsigned references)
      : destroy_(destroy), data_(data), references_(references) {}

  void retain(uint64_t count) { references_ += count; }

  void release(uint64_t count) {
    uint64_t held = references_;
    do {
      require(count <= held, "more references are released than are held");
    } while (!references_.compare_exchange_weak(held, held - count));
    if (held != count) return;
    run_in_background([destroy = destroy_, data = data_] { destroy(data); });
    retire(*this);
  }

 private:
  CUhostFn destroy_;
  void* data_;
  std::atomic<uint64_t> references_;
};

}  // namespace transom::core
