#pragma once
#include <atomic>
#include <string_view>

#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/log.h"
#include "support/recording.h"

namespace transom::core {

// A context's sticky error. It outlives the context, for the sake of whoever still waits on it.
class StickyError {
 public:
  int code() const { return code_.load(std::memory_order_acquire); }

  void check() const {
    if (const int failure = code()) fail(failure);
  }

  // The first failure stays. The user hears of it before anyone can see the code and exit.
  void set(int code, std::string_view cause = {}) {
    if (is_claimed_.exchange(true)) return;
    if (!cause.empty()) log::error(cause);
    if (code != CUDA_ERROR_CONTEXT_IS_DESTROYED) recording::add_failure("a kernel", code, cause);
    code_.store(code, std::memory_order_release);
  }

  // For work that no caller is left to hear from.
  void set(const std::exception& error) {
    const auto* coded = dynamic_cast<const ApiError*>(&error);
    set(coded != nullptr ? coded->code() : CUDA_ERROR_UNKNOWN, error.what());
  }

 private:
  std::atomic<bool> is_claimed_ = false;
  std::atomic<int> code_ = 0;
};

}  // namespace transom::core
