#pragma once
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "stubs/cuda_driver.h"
#include "support/api_error.h"

namespace transom::core {

// A shortage, a compiler that was killed, or a GPU that a fault has halted.
inline bool may_pass(const ApiError& error) {
  return error.code() == CUDA_ERROR_OUT_OF_MEMORY || error.code() == CUDA_ERROR_OPERATING_SYSTEM ||
         error.code() == CUDA_ERROR_ILLEGAL_ADDRESS;
}

// A value that is made on first use. A failure that will not pass is kept too, so that a loop of launches
// does not run the compiler again and again.
template <class T>
class Once {
 public:
  template <class Make>
  T& get(const Make& make) {
    T* value = peek();
    return value != nullptr ? *value : get_slowly(make);
  }

  T* peek() { return is_made_.load(std::memory_order_acquire) ? &*value_ : nullptr; }

 private:
  template <class Make>
  [[gnu::noinline]] T& get_slowly(const Make& make) {
    const std::lock_guard lock(mutex_);
    if (failure_) throw ApiError(*failure_);
    try {
      if (!value_) value_.emplace(make());
    } catch (const ApiError& error) {
      if (!may_pass(error)) failure_ = error;
      throw;
    }
    is_made_.store(true, std::memory_order_release);
    return *value_;
  }

  std::atomic<bool> is_made_ = false;
  std::mutex mutex_;
  std::optional<T> value_;
  std::optional<ApiError> failure_;
};

}  // namespace transom::core
