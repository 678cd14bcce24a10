#include "core/stream/hardware_queue.h"

#include <algorithm>

#include "core/base/backoff.h"
#include "core/base/host_threads.h"
#include "core/base/phase.h"
#include "ptx-jit/target/gpus.h"
#include "support/arithmetic.h"
#include "support/settings.h"

namespace transom::core {
namespace {

// Checkpoints come at least this often, so that the host never waits for a whole queue to drain.
constexpr uint64_t kMostBetweenCheckpoints = 128;
constexpr auto kEndOfBurst = std::chrono::milliseconds(1);
// Waking the watching thread is a system call, so it keeps looking for a while after a burst.
constexpr unsigned kMostIdleLooks = 100;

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

// The first cache writes through, and a packet ends only when its stores have. So with one L2, the next
// kernel needs an acquire alone.
HardwareQueue::HardwareQueue(const hsa::Gpu& gpu, hsa::QueueKind kind,
                             std::shared_ptr<StickyError> sticky_error, hsa::Queue::ErrorHandler on_error,
                             std::span<const uint32_t> unit_mask)
    : kind(kind),
      sticky_error_(std::move(sticky_error)),
      inner_acquire_(jit::find_gpu(gpu.isa)->caches_host_memory ? HSA_FENCE_SCOPE_SYSTEM
                                                                : HSA_FENCE_SCOPE_AGENT),
      inner_release_(jit::find_gpu(gpu.isa)->has_several_dies ? HSA_FENCE_SCOPE_AGENT : HSA_FENCE_SCOPE_NONE),
      arguments_(gpu),
      queue_(std::in_place, gpu, kind, std::move(on_error)) {
  if (!unit_mask.empty()) queue_->confine_to(unit_mask);
}

uint64_t HardwareQueue::backlog() {
  const uint64_t sent = submitted();
  return sent - std::min(sent, progress_.completed());
}

// There is always room left for a checkpoint.
void HardwareQueue::wait_for_room(uint64_t arguments_end) {
  const auto has_room = [&] {
    sticky_error_->check();
    return submitted_ - seen_completed_ + 1 < kMaxInFlight && queue_->has_room(2) &&
           arguments_end - arguments_end_after_[seen_completed_ % kMaxInFlight] <= ArgumentRing::kBytes;
  };
  if (has_room()) return;
  ring();
  wait_until([&] {
    seen_completed_ = progress_.completed();
    if (has_room()) return true;
    if (seen_completed_ == progress_.last_checkpoint()) add_checkpoint();
    return false;
  });
}

uint64_t HardwareQueue::commit(const Resource& resource) {
  const uint64_t sequence = submitted_ + 1;
  submitted_.store(sequence, std::memory_order_release);
  arguments_end_after_[sequence % kMaxInFlight] = arguments_.end();
  if (!resources_.empty()) {
    const uint64_t done = progress_.completed();
    while (!resources_.empty() && resources_.front().first <= done) resources_.pop_front();
  }
  if (resource) resources_.emplace_back(sequence, resource);
  return sequence;
}

void HardwareQueue::ring() {
  arguments_.settle();
  queue_->ring();
}

void HardwareQueue::add_checkpoint() {
  if (!queue_ || progress_.last_checkpoint() == submitted_) return;
  queue_->barrier(nullptr, {.acquire = HSA_FENCE_SCOPE_NONE}, &progress_.add_checkpoint(submitted_));
  ring();
}

void HardwareQueue::hasten(uint64_t sequence) {
  if (progress_.last_checkpoint() >= sequence) return;
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) add_checkpoint();
}

void HardwareQueue::watch() {
  is_watched_ = look_again(submitted_, 0);
  if (!is_watched_) add_checkpoint();
}

bool HardwareQueue::look_again(uint64_t submitted, unsigned idle_looks) {
  return run_after(kEndOfBurst, [weak = weak_from_this(), submitted, idle_looks] {
    if (const auto self = weak.lock()) self->check_on_burst(submitted, idle_looks);
  });
}

// Whoever holds the lock may be waiting for room, and so for a step that this thread has yet to run.
void HardwareQueue::check_on_burst(uint64_t submitted_before, unsigned idle_looks) {
  const auto running = hold_off_exit();
  if (const uint64_t now = submitted(); now != submitted_before) {
    look_again(now, 0);
    return;
  }
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock) add_checkpoint();
  if (lock && (!queue_ || idle_looks >= kMostIdleLooks)) {
    is_watched_ = false;
  } else {
    look_again(submitted_before, idle_looks + 1);
  }
}

[[gnu::always_inline]] inline std::byte* HardwareQueue::place_arguments(std::span<const std::byte> arguments,
                                                                        bool is_in_batch) {
  constexpr uint32_t kLongBacklog = 8;
  if (!arguments_.can_be_on_gpu() || is_in_batch) return arguments_.write(arguments, is_in_batch);
  if (std::byte* kept = arguments_.keep(arguments, submitted_ + 1, progress_)) return kept;
  return arguments_.write(arguments, queue_->is_behind_by(kLongBacklog));
}

// The host, a copy engine or another GPU may have written memory before any batch, but not within one.
[[gnu::always_inline]] inline void HardwareQueue::write_packet(const Dispatch& dispatch, bool is_first,
                                                               bool is_in_batch) {
  if (dispatch.shape.private_bytes > max_private_bytes_) [[unlikely]] {
    // ROCr will allocate more scratch, and cannot ask us for idle memory.
    max_private_bytes_ = dispatch.shape.private_bytes;
    if (dispatch.shape.private_bytes >= kLargeFrameBytes) hsa::free_some_memory();
  }
  wait_for_room(arguments_.end_after(dispatch.arguments.size()));
  hsa::Ordering ordering{!dispatch.may_overlap, is_first ? HSA_FENCE_SCOPE_SYSTEM : inner_acquire_,
                         dispatch.writes_through ? HSA_FENCE_SCOPE_NONE : inner_release_};
  const hsa::Signal* done = dispatch.timer;
  const bool is_due =
      dispatch.is_published || submitted_ >= progress_.last_checkpoint() + kMostBetweenCheckpoints;
  if (is_due && done == nullptr && !dispatch.may_overlap) {
    ordering.release = HSA_FENCE_SCOPE_SYSTEM;
    done = &progress_.add_checkpoint(submitted_ + 1);
  }
  queue_->dispatch(dispatch.shape, place_arguments(dispatch.arguments, is_in_batch), ordering, done);
  commit(dispatch.resource);
}

uint64_t HardwareQueue::dispatch(std::span<const Dispatch> dispatches) {
  const std::lock_guard lock(mutex_);
  for (const Dispatch& dispatch : dispatches)
    write_packet(dispatch, &dispatch == dispatches.data(), dispatches.size() > 1);
  ring();
  if (!is_watched_) watch();
  return submitted_;
}

uint64_t HardwareQueue::raise(std::shared_ptr<const hsa::Signal> signal) {
  const std::lock_guard lock(mutex_);
  wait_for_room(arguments_.end());
  queue_->barrier(nullptr, {.acquire = HSA_FENCE_SCOPE_NONE},
                  &progress_.add_checkpoint(submitted_ + 1, std::move(signal)));
  queue_->ring();
  return commit(nullptr);
}

uint64_t HardwareQueue::wait_for(std::shared_ptr<const hsa::Signal> signal) {
  const std::lock_guard lock(mutex_);
  wait_for_room(arguments_.end());
  queue_->barrier(signal.get(), {.acquire = HSA_FENCE_SCOPE_NONE, .release = HSA_FENCE_SCOPE_NONE}, nullptr);
  queue_->ring();
  const uint64_t sequence = commit(std::move(signal));
  if (!is_watched_) watch();
  return sequence;
}

void HardwareQueue::release_finished() {
  // Whoever holds the lock is submitting, and releases them itself.
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  while (!resources_.empty() && has_completed(resources_.front().first)) resources_.pop_front();
}

void HardwareQueue::stop() {
  const std::lock_guard lock(mutex_);
  if (queue_ && backlog() != 0) queue_->abort();
  queue_.reset();
  resources_.clear();
  arguments_.release();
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
  const bool has_its_share = best && exceeds_fair_share(gpu_, kind);
  if (has_its_share) {
    for (const auto& queue : queues_) queue->hasten(queue->submitted());
  }
  if (count == max_queues(kind)) return best;
  if (has_its_share && waited < kPatience) return nullptr;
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
