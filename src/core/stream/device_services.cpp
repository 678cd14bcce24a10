#include "core/stream/device_services.h"

#include <cstdio>
#include <cstring>
#include <utility>

#include "core/base/phase.h"
#include "core/stream/context.h"
#include "ptx-jit/client/device_messages.h"
#include "support/api_error.h"
#include "support/arithmetic.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::core {

size_t DeviceServices::limit(CUlimit limit) {
  const std::lock_guard lock(mutex_);
  return limit == CU_LIMIT_MALLOC_HEAP_SIZE ? heap_bytes_ : message_bytes_;
}

void DeviceServices::set_limit(CUlimit limit, size_t bytes) {
  const std::lock_guard lock(mutex_);
  const size_t rounded = align_up(std::max<size_t>(bytes, 1), 4096);
  if (limit == CU_LIMIT_MALLOC_HEAP_SIZE) {
    require(heap_.data() == nullptr, "the heap cannot be resized once a kernel has used malloc");
    require(rounded <= gpu_.memory_bytes, "the heap would not fit in the GPU's memory",
            CUDA_ERROR_OUT_OF_MEMORY);
    heap_bytes_ = rounded;
    if (services_.data() != nullptr) shared().heap_bytes = rounded;
  } else {
    require(!has_sent_messages_, "the printf buffer cannot be resized once a kernel has used printf");
    message_bytes_ = rounded;
    // Kernels that use malloc may still be reading the old block.
    if (services_.data() != nullptr) replaced_services_.push_back(std::exchange(services_, {}));
  }
}

void DeviceServices::provide(abi::LaunchArguments& arguments, bool uses_messages, bool uses_heap) {
  const std::lock_guard lock(mutex_);
  if (services_.data() == nullptr) {
    services_ = hsa::Memory::on_host(*gpu_.host, saturating_sum(sizeof(abi::Services), message_bytes_));
    std::memset(services_.data(), 0, services_.size());
    shared().heap_bytes = heap_bytes_;
    shared().message_capacity = message_bytes_;
  }
  if (uses_heap && heap_.data() == nullptr) heap_ = hsa::zeroed_on_gpu(gpu_, heap_bytes_);
  if (uses_messages && !has_sent_messages_) has_sent_messages_ = true;
  arguments.services = services_.address();
  arguments.heap = heap_.address();
}

Resource DeviceServices::start_printing(Stream& stream) {
  return printing_.watch(stream, [this, context = stream.context] { relieve_buffer(); });
}

// Output that fits is left for the points at which CUDA prints it.
void DeviceServices::relieve_buffer() {
  const auto running = hold_off_exit();
  std::unique_lock lock(mutex_);
  const bool is_wanted = has_sent_messages_ && std::atomic_ref(shared().wants_room).exchange(0) != 0;
  lock.unlock();
  if (is_wanted) print_new_messages();
}

void DeviceServices::print_new_messages() {
  const std::lock_guard lock(mutex_);
  if (!has_sent_messages_) return;
  const jit::DeviceMessages messages = jit::drain_messages(shared());
  // This is the application's own output, so it goes through the application's stdio.
  if (!messages.output.empty()) {
    std::fwrite(messages.output.data(), 1, messages.output.size(), stdout);
    std::fflush(stdout);
  }
  if (!messages.assertions.empty())
    std::fwrite(messages.assertions.data(), 1, messages.assertions.size(), stderr);
  if (messages.dropped != 0) {
    log::warning(
        text("{} messages from kernels did not fit; raise cudaLimitPrintfFifoSize", messages.dropped));
  }
}

abi::Fault DeviceServices::fault() {
  const std::lock_guard lock(mutex_);
  return has_sent_messages_ ? std::atomic_ref(shared().fault).load() : abi::Fault::kNone;
}

void DeviceServices::release() {
  const std::lock_guard lock(mutex_);
  has_sent_messages_ = false;
  services_ = {};
  replaced_services_.clear();
  heap_ = {};
}

}  // namespace transom::core
