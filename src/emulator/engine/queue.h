// The packet processor of one AQL queue. The scheduler's lock guards it.
#pragma once
#include <deque>

#include "emulator/engine/workgroup.h"
#include "emulator/events.h"
#include "emulator/timing/timeline.h"

namespace transom::emulator {

class Queue {
 public:
  Queue(Gpu& gpu, Events& events, amd_queue_t& descriptor, u64* doorbell);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  Gpu& gpu() const { return gpu_; }

  // Retires what has finished, and starts the packets that can start. Returns whether anything happened.
  bool advance(Tlb& tlb);

  // The dispatch that has a workgroup ready to start, if any.
  Dispatch* launching();
  void take_scratch(Workgroup& group);
  void return_scratch(Workgroup& group);

  // Reports the failure to ROCr, and stops for good. Packets in flight never complete.
  void fail(const Failure& failure, Tlb& tlb);
  void stop();
  bool stopped() const { return stopped_; }
  bool evicted() const { return gpu_.faulted_queues != 0; }
  bool has_resident_groups() const;

  bool suspended = false;
  u32 priority = 0;
  u32 unit_mask = ~u32{0};

 private:
  enum class ScratchState { kReady, kRequested, kReclaiming };

  bool has_work();
  bool retire(Tlb& tlb);
  timing::Interval estimate(const Dispatch& done, bool is_awaited);
  bool start_packet(Tlb& tlb);
  bool start_dispatch(Dispatch& dispatch, Tlb& tlb);
  bool start_vendor_packet(const Dispatch& dispatch, Tlb& tlb);
  bool obtain_scratch(Dispatch& dispatch, Tlb& tlb);
  bool scratch_is_single_use() const;
  void notify_runtime(i64 code, Tlb& tlb);

  Gpu& gpu_;
  Events& events_;
  amd_queue_t& descriptor_;
  u64* doorbell_;
  u64 last_ring_ = ~u64{0};
  u64 next_packet_;
  u64 rung_packets_;
  bool stopped_ = false;
  bool has_faulted_ = false;
  // Every packet that has started and not retired. Those that run no kernel have finished at once.
  std::deque<Dispatch> in_flight_;
  ScratchState scratch_state_ = ScratchState::kReady;
  std::vector<u16> free_scratch_;
  timing::Track track_;
};

}  // namespace transom::emulator
