// A kernel dispatch, and the workgroups that carry it out.
#pragma once
#include <hsa/amd_hsa_queue.h>

#include <atomic>
#include <optional>

#include "emulator/engine/gpu.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {

class Queue;

using Extent = std::array<u32, 3>;

struct GroupRange {
  u64 first = 0;
  u64 end = 0;

  u64 size() const { return end - first; }
};

struct Dispatch {
  Queue* queue = nullptr;
  Events* events = nullptr;
  std::shared_ptr<Kernel> kernel;
  hsa_kernel_dispatch_packet_t packet{};
  u64 packet_address = 0;
  u64 packet_index = 0;
  const amd_queue_t* descriptor = nullptr;
  u32 scratch_per_wave = 0;  // Zero if it uses none.
  unsigned waves_per_group = 0;
  Footprint footprint;

  // Workgroups are numbered with x varying fastest.
  std::vector<GroupRange> unstarted;  // In descending order.
  unsigned batches = 0;               // Workgroup objects that hold some others, to run after their own.
  u64 finished_groups = 0;
  unsigned resident_groups = 0;
  u64 start_time = 0;
  u64 deadline = 0;  // Zero if it has none, or has not begun.
  InstructionCounts counts{};
  std::unique_ptr<timing::GridSamples> samples;  // Only for an estimate.
  CacheShadow* cache_shadow = nullptr;
  u64 shadowed_packet = 0;

  Extent grid() const { return {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z}; }
  Extent group_size() const {
    return {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z};
  }
  u32 groups_along(size_t axis) const {
    return (grid()[axis] + u64{group_size()[axis]} - 1) / group_size()[axis];
  }
  bool all_started() const { return unstarted.empty() && batches == 0; }
  bool finished() const { return all_started() && resident_groups == 0; }
};

// Why a queue stopped.
struct Failure {
  i64 queue_error = 0;  // The code that the packet processor's firmware would report.
  std::optional<PageFault> fault;
  std::string message;  // Empty if ROCr's report says it all.
};

constexpr i64 kMemoryViolationError = 0x20000000;
constexpr i64 kIllegalInstructionError = 0x40000000;
constexpr i64 kTrapError = 0x80000000;

// TRANSOM_TIMEOUT in seconds, or zero. Throws if it is not a positive number.
double time_limit();
inline std::atomic<bool> has_timed_out = false;

// Reused from one workgroup to the next, to keep its storage.
class Workgroup {
 public:
  // Takes the dispatch's next workgroup, and as many more as are likely to finish in `allowance`
  // instructions.
  void assign(Dispatch& dispatch, unsigned processor, u64 allowance);
  // Gives each wave a turn, and more while there is some allowance left and they do not seem to be waiting.
  std::optional<Failure> run(Tlb& tlb, Turn& turn, u64 allowance);
  // After a turn, counts the workgroups that finished, and hands back those that did not start.
  void settle();

  Dispatch& dispatch() const { return *dispatch_; }
  unsigned processor() const { return state_.processor; }
  bool finished() const { return started_ && state_.live_waves == 0; }

  // Whether its last turn only waited, and for long.
  bool is_asleep() const { return is_asleep_; }

  std::vector<u16> scratch_slots;  // One for each wave.

 private:
  void start();
  void run_rounds(Turn& turn, u64 limit);
  void set_arguments(Wave& wave) const;
  void set_thread_ids(Wave& wave) const;
  std::string describe(const Wave& wave, std::string_view reason) const;
  std::string thread_name(const Wave& wave, unsigned lane) const;
  Failure failure_of(const Wave& wave, const PageFault& fault) const;
  Failure overdue() const;

  Dispatch* dispatch_ = nullptr;
  GroupRange batch_;  // The first is the one that is running.
  bool holds_batch_ = false;
  u64 finished_groups_ = 0;
  Extent id_{};
  Extent size_{};
  const Instruction* entry_ = nullptr;
  Wave* current_ = nullptr;
  bool is_asleep_ = false;
  bool started_ = false;
  WorkgroupState state_;
  std::unique_ptr<Observer> observer_;
  std::vector<Wave> waves_;
  size_t wave_count_ = 0;
  std::vector<u32> storage_;
};

}  // namespace transom::emulator
