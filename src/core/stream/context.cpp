#include "core/stream/context.h"

#include "core/base/host_threads.h"
#include "core/device/emulator_checks.h"
#include "core/stream/faults.h"
#include "core/stream/hooks.h"
#include "hsa/call.h"
#include "support/arithmetic.h"
#include "support/recording.h"
#include "support/text.h"

namespace transom::core {
namespace {

Waiting waiting_for_flags(unsigned flags) {
  switch (flags & CU_CTX_SCHED_MASK) {
    case CU_CTX_SCHED_SPIN: return Waiting::kSpin;
    case CU_CTX_SCHED_YIELD: return Waiting::kYield;
    case CU_CTX_SCHED_BLOCKING_SYNC: return Waiting::kSleep;
    default: return Waiting::kAuto;
  }
}

}  // namespace

Context::Context(Device& device, Kind kind, uint64_t id)
    : Object(id),
      device(device),
      kind(kind),
      serial(Object().id()),
      staging(std::make_shared<StagingPool>(*device.gpu.host)),
      services(device.gpu),
      queues(device.gpu, sticky_error, [this](hsa_status_t status) { on_queue_error(status); }) {}

void Context::activate() {
  require_running_gpu(device.gpu);
  hooks.on_device_used(device);
  streams.open(shared_from_this());
  is_active_ = true;
}

void Context::on_queue_error(hsa_status_t status) {
  switch (static_cast<int>(status)) {
    case HSA_STATUS_ERROR_MEMORY_FAULT:
    case HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION:
      return sticky_error->set(CUDA_ERROR_ILLEGAL_ADDRESS,
                               "a kernel accessed an address that is not memory that it may use");
    case HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION:
      return sticky_error->set(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a kernel executed an illegal instruction");
    case HSA_STATUS_ERROR_OUT_OF_RESOURCES:
      return sticky_error->set(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
                               "the GPU has no room for a kernel's local memory");
    case HSA_STATUS_ERROR_EXCEPTION:
      if (has_kernel_timed_out()) return sticky_error->set(CUDA_ERROR_LAUNCH_TIMEOUT);
      if (services.fault() == abi::Fault::kAssertion) return sticky_error->set(CUDA_ERROR_ASSERT);
      if (services.fault() == abi::Fault::kMultimem) {
        return sticky_error->set(CUDA_ERROR_ILLEGAL_INSTRUCTION,
                                 "a kernel executed multimem, but the device has no multicast memory");
      }
      return sticky_error->set(CUDA_ERROR_LAUNCH_FAILED, "a kernel trapped");
    default:
      return sticky_error->set(CUDA_ERROR_LAUNCH_FAILED,
                               text("a kernel failed: {}", hsa::describe_status(status)));
  }
}

void Context::destroy() {
  if (is_active_) {
    require(!is_background_thread(), "a host function may not end a context", CUDA_ERROR_NOT_PERMITTED);
    try {
      synchronize();
    } catch (const ApiError& error) {
      log::debug(text("destroying a context that failed with error {}", error.code()));
    }
  }
  std::unique_lock lock(mutex_);
  const auto attachments = attachments_;
  lock.unlock();
  for (const auto& [key, attached] : attachments) {
    if (attached.on_destroy != nullptr) attached.on_destroy(handle_of(*this), key, attached.value);
  }
  is_active_ = false;
  sticky_error->set(CUDA_ERROR_CONTEXT_IS_DESTROYED);
  queues.stop();
  engine_backlog.drain();
  for (const auto& object : find_objects([&](const Object& any) { return any.owner() == this; }))
    retire(*object);
  hooks.on_context_destroyed(*this);
  streams.close();
  services.release();
}

void Context::add_green_context(const std::shared_ptr<Context>& green) {
  const std::lock_guard lock(mutex_);
  std::erase_if(green_contexts_, [](const auto& weak) { return weak.expired(); });
  green_contexts_.push_back(green);
}

void Context::check() {
  if (sticky_error->code() == 0) return;
  services.print_messages();
  sticky_error->check();
}

void Context::wait_for(const Marker& marker, Waiting waiting) {
  require(!is_background_thread() || marker.is_reached(), "a host function may not wait for the GPU",
          CUDA_ERROR_NOT_PERMITTED);
  // A thread that is waiting anyway passes on held steps sooner than the poller would.
  const auto holder = marker.held_in.lock();
  if (waiting == Waiting::kAuto) waiting = waiting_for_flags(flags);
  wait_until(
      [&] {
        if (holder && !marker.is_placed()) holder->advance();
        return sticky_error->code() != 0 || marker.poll() || marker.is_over();
      },
      waiting);
  services.print_messages();
  sticky_error->check();
  if (!marker.is_reached()) marker.sticky_error->check();
  queues.release_finished();
  engine_backlog.release_finished();
}

void Context::synchronize() {
  std::vector<MarkerPointer> ends;
  for (const auto& stream : streams.all()) {
    if (!stream->is_idle()) ends.push_back(stream->mark());
  }
  ends.push_back(streams.legacy()->mark());
  for (const auto& end : ends) wait_for(*end);
  std::unique_lock lock(mutex_);
  const auto greens = green_contexts_;
  lock.unlock();
  for (const auto& weak : greens) {
    if (const auto green = weak.lock(); green && green->is_active()) green->synchronize();
  }
}

void Context::defer_error(int code, const std::string& cause) {
  log::once(log::Level::kError, cause);
  recording::add_failure("a kernel", code, cause);
  int none = 0;
  deferred_error_.compare_exchange_strong(none, code);
}

void Context::throw_deferred_error() {
  if (const int code = deferred_error_ != 0 ? deferred_error_.exchange(0) : 0) fail(code);
}

size_t Context::limit(CUlimit limit) {
  switch (limit) {
    case CU_LIMIT_STACK_SIZE: return stack_bytes;
    case CU_LIMIT_PRINTF_FIFO_SIZE:
    case CU_LIMIT_MALLOC_HEAP_SIZE: return services.limit(limit);
    case CU_LIMIT_MAX_L2_FETCH_GRANULARITY: return l2_fetch_granularity;
    case CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT: return pending_launches;
    case CU_LIMIT_PERSISTING_L2_CACHE_SIZE: return 0;
    default:
      require(limit >= 0 && limit < CU_LIMIT_MAX, "there is no such limit");
      fail(CUDA_ERROR_UNSUPPORTED_LIMIT, "the limit is for synchronising inside kernels, or for graphics");
  }
}

void Context::set_limit(CUlimit limit, size_t value) {
  this->limit(limit);
  if (limit == CU_LIMIT_STACK_SIZE) {
    require(value <= kMaxStackBytes, "a thread's stack cannot exceed 127 KiB");
    stack_bytes = align_up(value, 16);
  } else if (limit == CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT) {
    require(value <= 1 << 24, "there is no room for so many pending launches", CUDA_ERROR_OUT_OF_MEMORY);
    pending_launches = std::max<size_t>(value, 32);
  } else if (limit == CU_LIMIT_MAX_L2_FETCH_GRANULARITY) {
    require(value <= 128, "the fetch granularity cannot exceed 128 bytes");
    l2_fetch_granularity = value;
  } else if (limit != CU_LIMIT_PERSISTING_L2_CACHE_SIZE) {  // That one is clamped to the device's 0.
    services.set_limit(limit, value);
  }
}

void Context::set_flags(unsigned value) {
  require_flags(value, CU_CTX_FLAGS_MASK);
  require(std::popcount(value & CU_CTX_SCHED_MASK) <= 1, "the flags name two scheduling policies");
  flags = value;
}

void Context::attach(void* key, const Attachment& attachment) {
  const std::lock_guard lock(mutex_);
  attachments_[key] = attachment;
}

std::optional<Context::Attachment> Context::attachment(void* key) {
  const std::lock_guard lock(mutex_);
  const auto found = attachments_.find(key);
  return found == attachments_.end() ? std::nullopt : std::optional(found->second);
}

bool Context::detach(void* key) {
  const std::lock_guard lock(mutex_);
  return attachments_.erase(key) != 0;
}

void synchronize_all_contexts() {
  for (const auto& context : all_objects<Context>()) {
    if (context->is_active() && context->sticky_error->code() == 0) context->synchronize();
  }
}

}  // namespace transom::core
