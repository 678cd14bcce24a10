// When packets and copies would start and end on hardware, if the host took no time except for a round trip
// whenever it waits. The scheduler's lock guards it.
#pragma once
#include <hsa/hsa.h>

#include <deque>
#include <unordered_map>

#include "emulator/timing/hardware.h"

namespace transom::emulator::timing {

// In nanoseconds, from the first packet.
struct Interval {
  double start = 0;
  double end = 0;
};

// One queue's progress. Its packets or commands are known by their positions.
class Track {
 public:
  // The host has written everything before this position.
  void note_submission(u64 end);
  // What comes next starts no sooner than the signal whose value lies here was last changed.
  void wait_for(u64 signal);

  // `kernel` is null for a packet that runs none.
  Interval run_packet(u64 position, u16 header, const GpuModel& model, const KernelEstimate* kernel,
                      double& gpu_free);
  void run_copy(u64 position, const GpuModel& model, u64 bytes, bool crosses_bus);
  // When the command at this position can start.
  double reach(u64 position);

  // Only silence tells that the host is waiting for a signal. So the last in a queue is held back until the
  // host has submitted nothing for a while.
  static bool is_host_silent();
  void note_signal(u64 signal, const GpuModel& model, bool is_awaited) const;

 private:
  double submitted_at(u64 position);

  std::deque<std::pair<u64, double>> submissions_;
  double next_start_ = 0;
  double end_ = 0;
};

// On the clock of timestamps.
u64 ticks_at(double time);

}  // namespace transom::emulator::timing
