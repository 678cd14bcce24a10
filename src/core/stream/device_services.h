#pragma once
#include <mutex>

#include "core/stream/launch_watcher.h"
#include "stubs/cuda_driver.h"
#include "transom/kernel_abi.h"

namespace transom::core {

// What a context's kernels use for printf, assert and malloc. The memory comes with the first kernel that
// needs it.
class DeviceServices {
 public:
  explicit DeviceServices(const hsa::Gpu& gpu) : gpu_(gpu) {}

  // For CU_LIMIT_PRINTF_FIFO_SIZE and CU_LIMIT_MALLOC_HEAP_SIZE.
  size_t limit(CUlimit limit);
  void set_limit(CUlimit limit, size_t bytes);

  void provide(abi::LaunchArguments& arguments, bool uses_messages, bool uses_heap);
  // Keeps the printf buffer from filling, from now until the stream has passed the point where the result
  // ends.
  Resource start_printing(Stream& stream);
  void print_messages() {
    if (has_sent_messages_.load(std::memory_order_relaxed)) print_new_messages();
  }
  abi::Fault fault();
  void release();

 private:
  void print_new_messages();
  void relieve_buffer();
  abi::Services& shared() const { return *reinterpret_cast<abi::Services*>(services_.data()); }

  const hsa::Gpu& gpu_;
  std::mutex mutex_;
  size_t message_bytes_ = 8 << 20;
  size_t heap_bytes_ = 8 << 20;
  std::atomic<bool> has_sent_messages_ = false;
  LaunchWatcher printing_;
  hsa::Memory services_;
  std::vector<hsa::Memory> replaced_services_;
  hsa::Memory heap_;
};

}  // namespace transom::core
