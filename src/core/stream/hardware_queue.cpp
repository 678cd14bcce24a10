#include "core/stream/hardware_queue.h"

#include <algorithm>

#include "core/base/backoff.h"
#include "support/arithmetic.h"
#include "support/settings.h"

namespace transom::core {
namespace {

constexpr size_t kArgumentRingBytes = 1 << 20;
// A whole cache line, so that the GPU never holds a line that the host is still writing.
constexpr size_t kArgumentAlignment = 128;

// ROCr holds back enough scratch for smaller frames.
constexpr uint32_t kLargeFrameBytes = 512;

constexpr const char* kConnections = "CUDA_DEVICE_MAX_CONNECTIONS";

// A Radeon has 8 slots for the queues of all processes, or fewer, and is slow when they must take turns. So a
// process keeps to as many as HIP's would, unless a stream has waited so long that the busy ones may be
// waiting for it.
constexpr size_t kFairShare = 4;
constexpr auto kPatience = std::chrono::milliseconds(100);

size_t max_queues(hsa::QueueKind kind) {
  static const size_t normal =
      std::clamp(std::strtol(environment(kConnections).value_or("8").c_str(), nullptr, 10), 1L, 16L);
  // Two grids that each need the whole GPU would starve one another, so they share one queue.
  if (kind == hsa::QueueKind::kCooperative) return 1;
  return kind == hsa::QueueKind::kNormal ? normal : divide_up(normal, 2);
}

bool exceeds_fair_share(const hsa::Gpu& gpu, hsa::QueueKind kind) {
  static const bool user_has_chosen = environment(kConnections).has_value();
  const size_t count = hsa::Queue::count_with_another(gpu, kind);
  return !user_has_chosen && count > kFairShare;
}

}  // namespace

HardwareQueue::HardwareQueue(const hsa::Gpu& gpu, hsa::QueueKind kind,
                             std::shared_ptr<StickyError> sticky_error, hsa::Queue::ErrorHandler on_error,
                             std::span<const uint32_t> unit_mask)
    : kind(kind),
      sticky_error_(std::move(sticky_error)),
      argument_ring_(hsa::Memory::for_kernel_arguments(gpu, kArgumentRingBytes)),
      queue_(std::in_place, gpu, kind, std::move(on_error)) {
  if (!unit_mask.empty()) queue_->confine_to(unit_mask);
}

uint64_t HardwareQueue::backlog() const {
  const uint64_t sent = submitted();
  return sent - std::min(sent, completed());
}

void HardwareQueue::wait_for_room(uint64_t arguments_end) {
  const auto has_room = [&] {
    sticky_error_->check();
    return submitted_ - seen_completed_ + 1 < kMaxInFlight && queue_->has_room(2) &&
           arguments_end - arguments_end_after_[seen_completed_ % kMaxInFlight] <= kArgumentRingBytes;
  };
  if (has_room()) return;
  queue_->ring();
  wait_until([&] {
    seen_completed_ = completed();
    return has_room();
  });
}

uint64_t HardwareQueue::commit(Resource resource) {
  const uint64_t sequence = submitted_ + 1;
  submitted_.store(sequence, std::memory_order_release);
  arguments_end_after_[sequence % kMaxInFlight] = arguments_end_;
  if (!resources_.empty()) {
    const uint64_t done = completed();
    while (!resources_.empty() && resources_.front().first <= done) resources_.pop_front();
  }
  if (resource) resources_.emplace_back(sequence, std::move(resource));
  return sequence;
}

std::byte* HardwareQueue::reserve_arguments(size_t bytes) {
  const uint64_t size = align_up(bytes, kArgumentAlignment);
  uint64_t start = arguments_end_;
  if (start % kArgumentRingBytes + size > kArgumentRingBytes) start = align_up(start, kArgumentRingBytes);
  wait_for_room(start + size);
  arguments_end_ = start + size;
  for (size_t line = 0; line < 2 * kArgumentAlignment; line += 64)
    hsa::prefetch_for_writing(argument_ring_.data() + (arguments_end_ + size + line) % kArgumentRingBytes);
  return argument_ring_.data() + start % kArgumentRingBytes;
}

uint64_t HardwareQueue::dispatch(std::span<const Dispatch> dispatches) {
  const std::lock_guard lock(mutex_);
  for (const Dispatch& dispatch : dispatches) {
    if (dispatch.shape.private_bytes > max_private_bytes_) [[unlikely]] {
      // ROCr will allocate more scratch, and cannot ask us for idle memory.
      max_private_bytes_ = dispatch.shape.private_bytes;
      if (dispatch.shape.private_bytes >= kLargeFrameBytes) hsa::free_some_memory();
    }
    std::byte* arguments = reserve_arguments(dispatch.arguments.size());
    std::ranges::copy(dispatch.arguments, arguments);
    queue_->dispatch(dispatch.shape, arguments, countdown_);
    commit(dispatch.resource);
  }
  queue_->ring();
  return submitted_;
}

uint64_t HardwareQueue::raise(std::shared_ptr<const hsa::Signal> signal) {
  const std::lock_guard lock(mutex_);
  wait_for_room(arguments_end_);
  queue_->barrier(nullptr, *signal);
  queue_->barrier(nullptr, countdown_);
  queue_->ring();
  return commit(std::move(signal));
}

uint64_t HardwareQueue::wait_for(std::shared_ptr<const hsa::Signal> signal) {
  const std::lock_guard lock(mutex_);
  wait_for_room(arguments_end_);
  queue_->barrier(signal.get(), countdown_);
  queue_->ring();
  return commit(std::move(signal));
}

void HardwareQueue::release_finished() {
  // Whoever holds the lock is submitting, and releases them itself.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  while (!resources_.empty() && resources_.front().first <= completed()) resources_.pop_front();
}

void HardwareQueue::stop() {
  const std::lock_guard lock(mutex_);
  if (queue_ && backlog() != 0) queue_->abort();
  queue_.reset();
  resources_.clear();
  argument_ring_ = {};
}

QueuePool::QueuePool(const hsa::Gpu& gpu, std::shared_ptr<StickyError> sticky_error,
                     hsa::Queue::ErrorHandler on_error)
    : gpu_(gpu), sticky_error_(std::move(sticky_error)), on_error_(std::move(on_error)) {}

std::shared_ptr<HardwareQueue> QueuePool::least_busy(hsa::QueueKind kind, std::chrono::nanoseconds waited) {
  const std::lock_guard lock(mutex_);
  sticky_error_->check();
  std::shared_ptr<HardwareQueue> best;
  size_t count = 0;
  for (const auto& queue : queues_) {
    if (queue->kind != kind) continue;
    if (queue->backlog() == 0) return queue;
    if (!best || queue->backlog() < best->backlog()) best = queue;
    ++count;
  }
  if (count == max_queues(kind)) return best;
  if (best && waited < kPatience && exceeds_fair_share(gpu_, kind)) return nullptr;
  try {
    return queues_.emplace_back(
        std::make_shared<HardwareQueue>(gpu_, kind, sticky_error_, on_error_, unit_mask_));
  } catch (const ApiError&) {
    if (!best) throw;
    return best;  // Other processes or contexts have the rest.
  }
}

std::vector<std::shared_ptr<HardwareQueue>> QueuePool::snapshot() {
  const std::lock_guard lock(mutex_);
  return queues_;
}

void QueuePool::release_finished() {
  for (const auto& queue : snapshot()) queue->release_finished();
}

void QueuePool::stop() {
  for (const auto& queue : snapshot()) queue->stop();
}

}  // namespace transom::core
