#pragma once
#include "core/stream/context.h"

namespace transom::core {

// The value that a conditional node tests. Kernels set it through its handle, so that is its address.
class Condition : public Object {
 public:
  using Handle = CUgraphConditionalHandle;
  static constexpr const char* kNoun = "condition";

  Condition(hsa::Memory word, std::optional<uint32_t> launch_value)
      : Object(word.address()), launch_value(launch_value), word_(std::move(word)) {
    value() = launch_value.value_or(0);
  }

  std::atomic_ref<uint32_t> value() const {
    return std::atomic_ref(*reinterpret_cast<uint32_t*>(word_.data()));
  }

  const std::optional<uint32_t> launch_value;  // What each launch of its graph starts it at.
  bool has_node = false;

 private:
  hsa::Memory word_;
};

}  // namespace transom::core
