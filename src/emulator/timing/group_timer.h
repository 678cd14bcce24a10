// Times one workgroup as if each of its waves had the GPU to itself, and adds up what they ask of each unit.
#pragma once
#include <deque>
#include <unordered_map>
#include <vector>

#include "emulator/isa/observer.h"
#include "emulator/timing/hardware.h"

namespace transom::emulator::timing {

// Where misses are served is known only once the whole grid is. So every time is kept twice: as if the
// second cache served them all, and as if DRAM did.
using Cycles = double __attribute__((vector_size(16)));

// The addresses that one instruction, or several, went through.
struct Traffic {
  u64 first = ~u64{0};
  u64 end = 0;
  double missed_bytes = 0;  // In the first cache.
  double new_bytes = 0;     // That the workgroup had not touched before.
};

struct GroupSample {
  Cycles duration{};
  double instructions = 0;
  std::array<double, kBounds> busy{};  // In cycles.
  double conflict_cycles = 0;
  double bus_bytes = 0;
  std::unordered_map<u64, Traffic> traffic;  // By the instruction's address.
};

class GroupTimer : public Observer {
 public:
  // `neighbours` counts the workgroups that share a processor, this one included.
  GroupTimer(const GpuModel& model, unsigned waves, unsigned neighbours, u64 arguments, GroupSample& sample);

  void before(const Wave& wave, const Instruction& instruction) override;
  void touch(const Wave& wave, const Instruction& instruction, const Touch& touch) override;
  void after(const Wave& wave, const Instruction& instruction) override;

 private:
  struct WaveClock {
    Cycles now{};
    std::array<Cycles, kBounds> unit_free{};
    std::vector<Cycles> register_ready;
    std::deque<Cycles> vector_loads;
    std::deque<Cycles> lds_accesses;
    Cycles scalar_loads{};
    Cycles stores{};
    u64 barriers_reached = 0;
    u64 barriers_passed = 0;
  };
  struct Line {
    u64 filled_at;  // The count of fills then.
    Cycles ready;
  };

  Cycles occupy(WaveClock& clock, Bound unit, double cycles);
  void issue_vector(const Wave& wave, const Instruction& instruction);
  void issue_matrix(WaveClock& clock, const Instruction& instruction);
  void complete_access(WaveClock& clock, const Instruction& instruction);
  void look_up(u64 line, const Instruction& instruction, Cycles start);

  const Hardware& hardware_;
  const Cycles miss_latency_;
  const u64 cache_lines_;  // This workgroup's share.
  const u64 arguments_;
  GroupSample& sample_;
  std::vector<WaveClock> clocks_;
  std::unordered_map<u64, Line> lines_;
  u64 fills_ = 0;
  u64 barriers_passed_ = 0;
  Cycles last_arrival_{};
  Cycles barrier_opened_{};
  // Of the instruction in hand.
  Cycles result_ready_{};
  u64 remote_bytes_before_ = 0;
};

}  // namespace transom::emulator::timing
