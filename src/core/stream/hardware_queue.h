// The few HSA queues that a context's streams share.
#pragma once
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "core/base/sticky_error.h"
#include "hsa/memory.h"
#include "hsa/queue.h"

namespace transom::core {

// Whatever must stay alive until the GPU has finished with it.
using Resource = std::shared_ptr<const void>;

struct Dispatch {
  hsa::DispatchShape shape;
  std::span<const std::byte> arguments;
  Resource resource;
  bool is_cooperative = false;
};

// Numbers its submissions from 1. They finish in order and all count down one signal, so the host can tell
// exactly how far the queue has come without adding packets of its own.
class HardwareQueue {
 public:
  HardwareQueue(const hsa::Gpu& gpu, hsa::QueueKind kind, std::shared_ptr<StickyError> sticky_error,
                hsa::Queue::ErrorHandler on_error, std::span<const uint32_t> unit_mask = {});

  // They share one ring of the doorbell. Returns the number of the last.
  uint64_t dispatch(std::span<const Dispatch> dispatches);
  // Brings a signal from 1 to 0 once everything before has finished.
  uint64_t raise(std::shared_ptr<const hsa::Signal> signal);
  uint64_t wait_for(std::shared_ptr<const hsa::Signal> signal);

  uint64_t submitted() const { return submitted_; }
  uint64_t completed() const { return kCountdownStart - countdown_.load(); }
  uint64_t backlog() const;

  void release_finished();
  // Abandons whatever is still running. Nothing may be submitted afterwards.
  void stop();

  const hsa::QueueKind kind;

 private:
  static constexpr hsa_signal_value_t kCountdownStart = INT64_MAX;
  static constexpr uint32_t kMaxInFlight = hsa::Queue::kPackets / 2;

  void wait_for_room(uint64_t arguments_end);
  std::byte* reserve_arguments(size_t bytes);
  uint64_t commit(Resource resource);

  const std::shared_ptr<StickyError> sticky_error_;
  const hsa::Signal countdown_{kCountdownStart};
  std::atomic<uint64_t> submitted_ = 0;

  std::mutex mutex_;
  uint64_t seen_completed_ = 0;  // Reading the signal costs a cache miss, so we do so only when out of room.
  hsa::Memory argument_ring_;
  uint32_t max_private_bytes_ = 0;
  uint64_t arguments_end_ = 0;  // Counts bytes without wrapping.
  std::array<uint64_t, kMaxInFlight> arguments_end_after_{};
  std::deque<std::pair<uint64_t, Resource>> resources_;
  std::optional<hsa::Queue> queue_;
};

// A point in a queue, or the end of some work outside the queues. The empty position has been reached.
struct Position {
  std::shared_ptr<HardwareQueue> queue;
  uint64_t sequence = 0;
  std::shared_ptr<const hsa::Signal> signal;  // Only without a queue.

  bool is_reached() const { return queue ? queue->completed() >= sequence : !signal || signal->load() == 0; }
};

class QueuePool {
 public:
  QueuePool(const hsa::Gpu& gpu, std::shared_ptr<StickyError> sticky_error,
            hsa::Queue::ErrorHandler on_error);

  // One bit for each compute unit. Call it before the first queue is made.
  void confine_to(std::vector<uint32_t> unit_mask) { unit_mask_ = std::move(unit_mask); }

  // An idle queue if there can be one, so that streams run side by side; otherwise the least busy. Null if
  // the caller, who has waited so long already, had better wait for one to fall idle.
  std::shared_ptr<HardwareQueue> least_busy(hsa::QueueKind kind, std::chrono::nanoseconds waited);
  void release_finished();
  void stop();

 private:
  std::vector<std::shared_ptr<HardwareQueue>> snapshot();

  const hsa::Gpu& gpu_;
  const std::shared_ptr<StickyError> sticky_error_;
  const hsa::Queue::ErrorHandler on_error_;
  std::vector<uint32_t> unit_mask_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<HardwareQueue>> queues_;
};

}  // namespace transom::core
