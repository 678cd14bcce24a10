#pragma once
#include <array>
#include <functional>
#include <span>

#include "hsa/signal.h"

namespace transom::hsa {

struct DispatchShape {
  uint64_t kernel_object = 0;
  std::array<uint32_t, 3> work_items{};
  std::array<uint16_t, 3> workgroup{};
  uint32_t group_bytes = 0;
  uint32_t private_bytes = 0;
};

// ROCr may run fewer waves at once to make their scratch fit, except in a cooperative queue, which fails.
enum class QueueKind { kNormal, kHighPriority, kCooperative };

struct Ordering {
  bool waits_for_earlier = true;
  hsa_fence_scope_t acquire = HSA_FENCE_SCOPE_SYSTEM;
  hsa_fence_scope_t release = HSA_FENCE_SCOPE_SYSTEM;
};

struct Lease;

// An AQL queue. One thread at a time may use it.
class Queue {
 public:
  static constexpr uint32_t kPackets = 4096;
  // Called on one of ROCr's threads, after which the queue runs nothing more.
  using ErrorHandler = std::function<void(hsa_status_t)>;

  Queue(const Gpu& gpu, QueueKind kind, ErrorHandler on_error);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  // Call it once every packet has finished, or after `abort`.
  ~Queue();

  // How many queues the process would have on the GPU, if it took one more of this kind.
  static size_t count_with_another(const Gpu& gpu, QueueKind kind);

  // Stops whatever is running, for good.
  void abort();

  // One bit for each compute unit.
  void confine_to(std::span<const uint32_t> unit_mask);

  // Each packet needs room, starts only after `ring`, and decrements any `done` when it has finished.
  bool has_room(uint32_t packets);
  // Whether the GPU has yet to reach that many. It looks only once in so many packets.
  bool is_behind_by(uint32_t packets);
  void dispatch(const DispatchShape& shape, void* arguments, Ordering ordering, const Signal* done);
  void barrier(const Signal* until_zero, Ordering ordering, const Signal* done);
  void ring();

 private:
  template <class Packet>
  void publish(const Packet& packet, hsa_packet_type_t type, Ordering ordering, uint16_t setup);

  Lease* lease_;
  hsa_queue_t* queue_;
  const hsa_queue_t fixed_;  // The original shares a cache line with the write index, which the GPU reads.
  uint64_t write_index_;
  uint64_t rung_index_;
  uint64_t looked_at_ = 0;  // The write index then.
  bool is_behind_ = false;
  uint64_t seen_read_index_ = 0;  // The real one lies in a cache line that the GPU keeps taking away.
};

// A line that the GPU has read must be won back before a store to it can finish.
inline void prefetch_for_writing(const void* address) { asm("prefetchw (%0)" : : "r"(address)); }

}  // namespace transom::hsa
