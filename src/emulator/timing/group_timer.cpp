#include "emulator/timing/group_timer.h"

#include <algorithm>

#include "emulator/isa/transfer.h"
#include "emulator/isa/wave.h"
#include "emulator/timing/lanes.h"

namespace transom::emulator::timing {
namespace {

constexpr double kBarrierCycles = 21;
constexpr double kTakenBranchCycles = 9;
constexpr unsigned kStoreSectorBytes = 64;
constexpr u64 kLargestArguments = 4096;
constexpr size_t kMostLinesKept = 1 << 18;

Cycles later(Cycles one, Cycles other) { return one > other ? one : other; }

// Hardware's counters hold no more than this, and stall the wave.
constexpr unsigned kMostOutstanding = 63;

void wait_for(std::deque<Cycles>& outstanding, unsigned allowed, Cycles& now) {
  for (; outstanding.size() > allowed; outstanding.pop_front()) now = later(now, outstanding.front());
}

}  // namespace

GroupTimer::GroupTimer(const GpuModel& model, unsigned waves, unsigned neighbours, u64 arguments,
                       GroupSample& sample)
    : hardware_(hardware_of(model)),
      miss_latency_{hardware_.second_cache.latency, hardware_.dram.latency},
      cache_lines_(hardware_.first_cache_bytes * model.units_per_processor() / hardware_.line_bytes /
                   neighbours),
      arguments_(arguments),
      sample_(sample),
      clocks_(waves) {}

// Returns when the unit starts on it. Only the wave's own earlier work is in the way.
Cycles GroupTimer::occupy(WaveClock& clock, Bound unit, double cycles) {
  sample_.busy[unit] += cycles;
  const Cycles start = later(clock.now, clock.unit_free[unit]);
  clock.unit_free[unit] = start + cycles;
  return start;
}

void GroupTimer::issue_vector(const Wave& wave, const Instruction& instruction) {
  WaveClock& clock = clocks_[wave.index];
  const auto [interval, latency] = hardware_.vector[instruction.rate];
  const unsigned passes = wave.lanes() / wave.group->model->native_lanes();
  const bool has_own_unit = instruction.rate == kTranscendental && !hardware_.has_matrix_unit;
  if (has_own_unit) clock.now = occupy(clock, kByTranscendentals, interval * passes);
  clock.now = occupy(clock, kByVectorAlu, (has_own_unit ? 1 : interval) * passes);
  result_ready_ = clock.now + double(latency);
}

void GroupTimer::issue_matrix(WaveClock& clock, const Instruction& instruction) {
  constexpr std::array kWidths{4U, 8U, 16U, 19U, 64U};
  const auto [products, bits] = matrix_work(instruction);
  const double cycles =
      double(products) / hardware_.matrix_rates.at(std::ranges::lower_bound(kWidths, bits) - kWidths.begin());
  clock.now = occupy(clock, kByMatrixUnit, cycles);
  const double alu_cycles = hardware_.has_matrix_unit ? hardware_.issue_interval : cycles;
  clock.now = occupy(clock, kByVectorAlu, alu_cycles);
  result_ready_ = clock.now + cycles;
}

void GroupTimer::before(const Wave& wave, const Instruction& instruction) {
  WaveClock& clock = clocks_[wave.index];
  clock.register_ready.resize(wave.vector_registers + kSpareRows);
  if (instruction.category == kUncounted) return;
  ++sample_.instructions;
  if (clock.barriers_passed < std::min(clock.barriers_reached, barriers_passed_)) {
    clock.barriers_passed = clock.barriers_reached;
    clock.now = later(clock.now, barrier_opened_);
  }
  for (const Operand& source : instruction.sources) {
    if (source.kind == Operand::kVector) clock.now = later(clock.now, clock.register_ready[source.reg]);
  }
  remote_bytes_before_ = wave.group->tlb->remote_bytes;
  result_ready_ = clock.now;
  switch (instruction.category) {
    case kVectorAlu: issue_vector(wave, instruction); break;
    case kMatrix: issue_matrix(clock, instruction); break;
    case kScalarAlu: occupy(clock, kByScalarAlu, hardware_.issue_interval); break;
    case kScalarMemory: {
      occupy(clock, kByScalarAlu, hardware_.issue_interval);
      result_ready_ += double(hardware_.scalar_cache_latency);
      const u64 address = scalar_load_address(wave, instruction);
      // Only a processor's first workgroup misses the arguments, and the dispatch pays for that.
      if (instruction.bytes != 0 && address - arguments_ >= kLargestArguments)
        look_up(address / hardware_.line_bytes, instruction, clock.now);
      break;
    }
    case kLdsMemory:
      // Those that move data between lanes touch no address.
      if (instruction.transfer == nullptr)
        result_ready_ = occupy(clock, kByLds, wave.half_count) + double(hardware_.lds_latency);
      break;
    default: break;
  }
}

// The first cache is taken to be fully associative, and to replace its oldest line.
void GroupTimer::look_up(u64 line, const Instruction& instruction, Cycles start) {
  if (lines_.size() >= kMostLinesKept) lines_.clear();
  const auto [entry, is_new] = lines_.try_emplace(line);
  const bool is_cached = !is_new && fills_ - entry->second.filled_at < cache_lines_;
  if (is_cached && !instruction.writes_memory && !instruction.skips_first_cache) {
    result_ready_ = later(result_ready_, entry->second.ready);
    return;
  }
  Traffic& traffic = sample_.traffic[instruction.address];
  traffic.first = std::min(traffic.first, line * hardware_.line_bytes);
  traffic.end = std::max(traffic.end, (line + 1) * hardware_.line_bytes);
  traffic.new_bytes += is_new ? hardware_.line_bytes : 0;
  traffic.missed_bytes += instruction.writes_memory && !is_new ? kStoreSectorBytes : hardware_.line_bytes;
  if (!is_cached) entry->second = {fills_++, start + miss_latency_};
  result_ready_ = later(result_ready_, start + (is_cached ? Cycles{} + miss_latency_[0] : miss_latency_));
}

void GroupTimer::touch(const Wave& wave, const Instruction& instruction, const Touch& touch) {
  WaveClock& clock = clocks_[wave.index];
  if (touch.base == wave.group->lds) {
    const auto [cycles, conflicts] = lds_cycles(touch, instruction.combine != nullptr);
    sample_.conflict_cycles += conflicts;
    result_ready_ = occupy(clock, kByLds, cycles) + double(cycles + hardware_.lds_latency);
    return;
  }
  const Lines lines(touch, hardware_.line_bytes);
  const unsigned data_cycles = kRow * std::max(touch.bytes, 4U) / hardware_.first_cache_width;
  const unsigned atomic_cycles = instruction.combine != nullptr ? std::popcount(touch.mask) : 0;
  const unsigned cycles = std::max({data_cycles, lines.size(), atomic_cycles});
  const Cycles start = occupy(clock, kByFirstCache, cycles) + double(cycles);
  result_ready_ = later(result_ready_, start + double(hardware_.first_cache_latency));
  for (const u64 line : lines) look_up(line, instruction, start);
}

void GroupTimer::complete_access(WaveClock& clock, const Instruction& instruction) {
  if ((instruction.counters & kVectorCounter) != 0) clock.vector_loads.push_back(result_ready_);
  if ((instruction.counters & kLdsCounter) != 0) clock.lds_accesses.push_back(result_ready_);
  if ((instruction.counters & kScalarCounter) != 0)
    clock.scalar_loads = later(clock.scalar_loads, result_ready_);
  if (instruction.writes_memory) clock.stores = later(clock.stores, result_ready_);
  wait_for(clock.vector_loads, kMostOutstanding, clock.now);
  wait_for(clock.lds_accesses, kMostOutstanding, clock.now);
}

void GroupTimer::after(const Wave& wave, const Instruction& instruction) {
  WaveClock& clock = clocks_[wave.index];
  const Operand& result = instruction.destination;
  if (instruction.counters != 0 || instruction.writes_memory) {
    complete_access(clock, instruction);
    sample_.bus_bytes += double(wave.group->tlb->remote_bytes - remote_bytes_before_);
  } else if (result.kind == Operand::kVector) {
    std::fill_n(&clock.register_ready[result.reg], result.count, result_ready_);
  }
  if (instruction.category == kUncounted) return;
  if (instruction.form == kWait) {
    wait_for(clock.vector_loads, instruction.control & 0xff, clock.now);
    wait_for(clock.lds_accesses, instruction.control >> 8 & 0xff, clock.now);
    if (instruction.control >> 16 == 0) clock.now = later(clock.now, clock.scalar_loads);
  }
  // RDNA's hints take no cycle of their own.
  if (instruction.form != kHint || hardware_.issue_interval > 1)
    clock.now += double(hardware_.issue_interval);
  if (instruction.category == kBranch && wave.jump != nullptr) clock.now += kTakenBranchCycles;
  if (wave.awaited_barrier > clock.barriers_reached) {
    clock.barriers_reached = wave.awaited_barrier;
    last_arrival_ = later(last_arrival_, clock.now);
  }
  if (wave.group->barriers_passed > barriers_passed_) {
    barriers_passed_ = wave.group->barriers_passed;
    barrier_opened_ = last_arrival_ + kBarrierCycles;
  }
  // A store is done once the second cache has it.
  if (wave.state == Wave::kEnded)
    sample_.duration = later(sample_.duration, later(clock.now, Cycles{} + clock.stores[0]));
}

}  // namespace transom::emulator::timing
