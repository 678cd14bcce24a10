#pragma once
#include <mutex>

#include "hsa/memory.h"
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
  void print_messages();
  bool has_failed_assertion();
  void release();

 private:
  abi::Services& shared() const { return *reinterpret_cast<abi::Services*>(services_.data()); }

  const hsa::Gpu& gpu_;
  std::mutex mutex_;
  size_t message_bytes_ = 8 << 20;
  size_t heap_bytes_ = 8 << 20;
  bool has_sent_messages_ = false;
  hsa::Memory services_;
  std::vector<hsa::Memory> replaced_services_;
  hsa::Memory heap_;
};

}  // namespace transom::core
