// The few HSA queues that a context's streams share.
#pragma once
#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "core/base/sticky_error.h"
#include "core/stream/argument_ring.h"
#include "core/stream/progress.h"
#include "hsa/queue.h"

namespace transom::core {

// Whatever must stay alive until the GPU has finished with it.
using Resource = std::shared_ptr<const void>;

struct Dispatch {
  hsa::DispatchShape shape;
  std::span<const std::byte> arguments;
  Resource resource;
  bool is_cooperative = false;
  bool writes_through = false;         // Its stores leave nothing in L2 for a release to write back.
  bool may_overlap = false;            // With the dispatches since the last that may not.
  bool is_published = false;           // Others may look for its results without waiting for the stream.
  const hsa::Signal* timer = nullptr;  // Goes from 1 to 0, and takes its start and end. `resource` holds it.
};

// Numbers its submissions from 1. The host learns that one has finished only at a checkpoint. There is one
// soon after any burst of them, and at once for whoever calls `hasten`.
class HardwareQueue : public std::enable_shared_from_this<HardwareQueue> {
 public:
  HardwareQueue(const hsa::Gpu& gpu, hsa::QueueKind kind, std::shared_ptr<StickyError> sticky_error,
                hsa::Queue::ErrorHandler on_error, std::span<const uint32_t> unit_mask = {});

  // They share one ring of the doorbell. Returns the number of the last.
  uint64_t dispatch(std::span<const Dispatch> dispatches);
  // Brings a signal from 1 to 0 once everything before has finished.
  uint64_t raise(std::shared_ptr<const hsa::Signal> signal);
  uint64_t wait_for(std::shared_ptr<const hsa::Signal> signal);

  uint64_t submitted() const { return submitted_; }
  bool has_completed(uint64_t sequence) { return progress_.has_completed(sequence); }
  uint64_t backlog();
  // It never blocks, and so may do nothing: call it again for as long as you wait.
  void hasten(uint64_t sequence);

  void release_finished();
  // Abandons whatever is still running. Nothing may be submitted afterwards.
  void stop();

  const hsa::QueueKind kind;

 private:
  static constexpr uint32_t kMaxInFlight = hsa::Queue::kPackets / 4;

  void wait_for_room(uint64_t arguments_end);
  std::byte* place_arguments(std::span<const std::byte> arguments, bool is_in_batch);
  void write_packet(const Dispatch& dispatch, bool is_first, bool is_in_batch);
  uint64_t commit(const Resource& resource);
  void ring();
  void add_checkpoint();
  void watch();
  bool look_again(uint64_t submitted, unsigned idle_looks);
  void check_on_burst(uint64_t submitted_before, unsigned idle_looks);

  const std::shared_ptr<StickyError> sticky_error_;
  const hsa_fence_scope_t inner_acquire_;
  const hsa_fence_scope_t inner_release_;
  Progress progress_;
  std::atomic<uint64_t> submitted_ = 0;

  std::mutex mutex_;
  uint64_t seen_completed_ = 0;  // Reading a signal costs a cache miss, so we do so only when out of room.
  ArgumentRing arguments_;
  uint32_t max_private_bytes_ = 0;
  bool is_watched_ = false;
  std::array<uint64_t, kMaxInFlight> arguments_end_after_{};
  std::deque<std::pair<uint64_t, Resource>> resources_;
  std::optional<hsa::Queue> queue_;
};

// A point in a queue, or the end of some work outside the queues. The empty position has been reached.
struct Position {
  std::shared_ptr<HardwareQueue> queue;
  uint64_t sequence = 0;
  std::shared_ptr<const hsa::Signal> signal;  // Only without a queue.

  bool is_reached() const { return queue ? queue->has_completed(sequence) : !signal || signal->load() == 0; }
  // The same, for a caller who waits for it.
  bool poll() const {
    if (queue) queue->hasten(sequence);
    return is_reached();
  }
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
