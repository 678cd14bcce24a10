#include "emulator/engine/workgroup.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "emulator/memcheck.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

// Lets a workgroup that only meets at barriers go on for a while before the next has its turn.
constexpr unsigned kRoundsPerTurn = 16;
// No batch is more than this share of what is left, so that the threads finish together.
constexpr u64 kFewestBatches = 16;
constexpr size_t kStorageAlignment = 64;

u32 initial_mode(const GpuModel& model, u32 resources1) {
  const u32 float_mode = resources1 >> 12 & 0xff;
  const u32 saturate = (resources1 >> 26 & 1) * kModeSaturateHalf;
  if (!model.has(kIeeeModeBits)) return float_mode | saturate;
  return float_mode | saturate | (resources1 >> 21 & 1) * kModeClampNan | (resources1 >> 23 & 1) * kModeIeee;
}

u64 useful_instructions(const InstructionCounts& counts) {
  return counts[kVectorAlu] + counts[kLdsMemory] + counts[kMatrix];
}

}  // namespace

double time_limit() {
  static const double limit = seconds_setting("TRANSOM_TIMEOUT").value_or(0);
  return limit;
}

void Workgroup::assign(Dispatch& dispatch, unsigned processor, u64 allowance) {
  dispatch_ = &dispatch;
  started_ = false;
  entry_ = nullptr;
  Program& program = dispatch.kernel->program;
  state_.model = program.shape().model;
  state_.program = &program;
  state_.events = dispatch.events;
  state_.lds_bytes =
      memcheck::is_on() ? (dispatch.packet.group_segment_size + 3) & ~3 : dispatch.footprint.lds_bytes;
  state_.processor = processor;
  state_.arrived_waves = 0;
  ++dispatch.resident_groups;
  if (time_limit() != 0 && dispatch.deadline == 0 && !belongs_to_runtime(dispatch.kernel->name)) {
    dispatch.deadline = nanoseconds() + static_cast<u64>(time_limit() * 1e9);
  }
  GroupRange& next = dispatch.unstarted.back();
  const u64 affordable = allowance * dispatch.finished_groups / (total(dispatch.counts) + 1);
  batch_ = {next.first, next.first + std::max<u64>(std::min(affordable, next.size() / kFewestBatches), 1)};
  next.first = batch_.end;
  if (next.size() == 0) dispatch.unstarted.pop_back();
  holds_batch_ = batch_.size() > 1;
  dispatch.batches += holds_batch_ ? 1 : 0;
}

void Workgroup::settle() {
  dispatch_->finished_groups += std::exchange(finished_groups_, 0);
  if (!std::exchange(holds_batch_, false)) return;
  --dispatch_->batches;
  if (batch_.size() <= 1) return;
  const GroupRange rest{batch_.first + 1, std::exchange(batch_.end, batch_.first + 1)};
  std::vector<GroupRange>& unstarted = dispatch_->unstarted;
  unstarted.insert(std::ranges::lower_bound(unstarted, rest.first, std::greater{}, &GroupRange::first), rest);
}

// The order of these registers is the one in LLVM's AMDGPU guide, under "Initial Kernel Execution State".
void Workgroup::set_arguments(Wave& wave) const {
  const Kernel& kernel = *dispatch_->kernel;
  const amd_queue_t& queue = *dispatch_->descriptor;
  const auto kernarg = reinterpret_cast<u64>(dispatch_->packet.kernarg_address);
  unsigned next = 0;
  const auto push = [&](u32 enabled, auto value) {
    if ((enabled & 1) == 0) return;
    wave.set_scalar(next, value);
    next += sizeof value / 4;
  };
  const u32 user = kernel.descriptor.properties;
  auto scratch_buffer = std::to_array(queue.scratch_resource_descriptor);
  scratch_buffer[3] |= (wave.lanes() == 64 ? 3 : 2) << 21;  // On RDNA, ROCr leaves the index stride to us.
  push(user, scratch_buffer);
  push(user >> 1, dispatch_->packet_address);
  push(user >> 2, reinterpret_cast<u64>(&queue));
  push(user >> 3, kernarg);
  push(user >> 4, dispatch_->packet_index);
  push(user >> 5, queue.scratch_backing_memory_location);
  push(user >> 6, dispatch_->packet.private_segment_size);
  for (unsigned dword = 0; dword < kernel.preloaded_dwords; ++dword) {
    push(1, state_.tlb->object<const u32>(kernarg + 4 * ((kernel.descriptor.preload >> 7) + dword)));
  }
  const u32 system = kernel.descriptor.resources2;
  next = system >> 1 & 31;
  if (state_.model->has(kArchitectedGroupIds)) {
    wave.scalars[kTtmp + 9] = id_[0];
    wave.scalars[kTtmp + 7] = (id_[1] & 0xffff) | id_[2] << 16;
    wave.scalars[kTtmp + 8] = wave.index << 25;
  } else {
    for (unsigned axis = 0; axis < 3; ++axis) push(system >> (7 + axis), id_[axis]);
  }
  push(system >> 10, static_cast<u32>(wave_count_) | wave.index << 20 | (wave.index == 0 ? 1U << 31 : 0));
  const bool has_scratch = !scratch_slots.empty();
  const u64 scratch = has_scratch ? u64{scratch_slots[wave.index]} * dispatch_->scratch_per_wave : 0;
  if (state_.model->has(kArchitectedScratch)) {
    wave.set_scalar(kFlatScratch, has_scratch ? queue.scratch_backing_memory_location + scratch : 0);
  } else {
    push(system, static_cast<u32>(scratch));
  }
}

void Workgroup::set_thread_ids(Wave& wave) const {
  const Extent& size = size_;
  const u32 first = wave.index * wave.lanes();
  const u32 active = std::min(wave.lanes(), size[0] * size[1] * size[2] - first);
  wave.set_scalar(kExec, ~u64{0} >> (64 - active));
  const u32 extra_axes = dispatch_->kernel->descriptor.resources2 >> 11 & 3;
  const bool packed = state_.model->has(kPackedThreadIds);
  u32 x = first % size[0];
  u32 y = first / size[0] % size[1];
  u32 z = first / size[0] / size[1];
  // Each pass fills the lanes that differ only in x.
  for (u32 lane = 0; lane < active;) {
    const u32 count = std::min({size[0] - x, active - lane, kRow - lane % kRow});
    u32* ids = &wave.lane(0, lane);
    const u32 start = packed ? x | (extra_axes >= 1 ? y << 10 : 0) | (extra_axes >= 2 ? z << 20 : 0) : x;
    count_up(ids, count, start);
    if (!packed && extra_axes >= 1) std::fill_n(ids + kRow, count, y);
    if (!packed && extra_axes >= 2) std::fill_n(ids + 2 * kRow, count, z);
    lane += count;
    x += count;
    if (x < size[0]) continue;
    x = 0;
    if (++y < size[1]) continue;
    y = 0;
    ++z;
  }
}

void Workgroup::start() {
  const KernelShape& shape = state_.program->shape();
  Extent& size = size_ = dispatch_->group_size();
  u64 number = batch_.first;
  for (size_t axis = 0; axis < 3; ++axis) {
    id_[axis] = number == 0 ? 0 : number % dispatch_->groups_along(axis);
    if (number != 0) number /= dispatch_->groups_along(axis);
    size[axis] = std::min(size[axis], dispatch_->grid()[axis] - id_[axis] * size[axis]);
  }
  wave_count_ = state_.live_waves = (size[0] * size[1] * size[2] + shape.lanes - 1) / shape.lanes;
  const size_t half_dwords = (shape.vector_registers + kSpareRows) * kRow;
  const size_t dwords = wave_count_ * (shape.lanes / kRow) * half_dwords + state_.lds_bytes / sizeof(u32);
  if (storage_.size() < dwords + kStorageAlignment) storage_.resize(dwords + kStorageAlignment);
  if (waves_.size() < wave_count_) waves_.resize(wave_count_);
  u32* next = &storage_[-reinterpret_cast<uintptr_t>(storage_.data()) % kStorageAlignment / sizeof(u32)];
  started_ = true;
  observer_ = dispatch_->samples ? dispatch_->samples->timer_for(batch_.first) : nullptr;
  if (!observer_ && dispatch_->cache_shadow != nullptr)
    observer_ = dispatch_->cache_shadow->watcher(dispatch_->shadowed_packet);
  state_.observer = observer_.get();
  if (entry_ == nullptr) entry_ = state_.program->at(dispatch_->kernel->entry, *state_.tlb);
  for (unsigned index = 0; index < wave_count_; ++index) {
    Wave& wave = waves_[index];
    wave.group = &state_;
    wave.index = index;
    wave.half_count = shape.lanes / kRow;
    wave.vector_registers = shape.vector_registers;
    for (unsigned half = 0; half < wave.half_count; ++half, next += half_dwords) {
      wave.halves[half] = next;
      fill_with_junk(next, shape.vector_registers * kRow);
    }
    fill_with_junk(wave.scalars.data(), wave.scalars.size());
    wave.scalars[kScc] = 1;
    wave.mode = initial_mode(*shape.model, dispatch_->kernel->descriptor.resources1);
    wave.state = Wave::kRunning;
    wave.awaited_barrier = 0;
    wave.jump = wave.marker = nullptr;
    wave.next = entry_;
    wave.scoreboard.clear();
    set_arguments(wave);
    set_thread_ids(wave);
  }
  state_.lds = reinterpret_cast<u8*>(next);
  fill_with_junk(next, state_.lds_bytes / sizeof(u32));
}

// A workgroup that mostly computes is unlikely to be waiting for another, and does best to stay in the
// host's caches. Any other gives way soon.
void Workgroup::run_rounds(Turn& turn, u64 limit) {
  const InstructionCounts before = turn.counts;
  for (unsigned round = 1; state_.live_waves != 0; ++round) {
    bool interrupted = round >= kRoundsPerTurn;
    bool yielding = false;
    state_.has_long_sleeper = false;
    for (current_ = waves_.data(); current_ != waves_.data() + wave_count_; ++current_) {
      if (current_->state == Wave::kEnded) continue;
      if (current_->state == Wave::kAtBarrier && current_->awaited_barrier > state_.barriers_passed) continue;
      run_wave(*current_, turn);
      interrupted = interrupted || current_->state == Wave::kRunning;
      yielding = yielding || current_->state == Wave::kYielding;
    }
    is_asleep_ = state_.has_long_sleeper && !interrupted;
    if (yielding) return;
    if (!interrupted) continue;
    const u64 useful = useful_instructions(turn.counts) - useful_instructions(before);
    if (total(turn.counts) >= limit || 3 * useful <= total(turn.counts) - total(before) || round >= limit)
      return;
  }
}

std::optional<Failure> Workgroup::run(Tlb& tlb, Turn& turn, u64 allowance) {
  state_.tlb = &tlb;
  try {
    while (true) {
      current_ = nullptr;
      if (!started_) start();
      run_rounds(turn, total(turn.counts) + allowance);
      if (dispatch_->deadline != 0 && nanoseconds() > dispatch_->deadline) return overdue();
      if (state_.live_waves != 0) return std::nullopt;
      ++finished_groups_;
      if (++batch_.first == batch_.end) return std::nullopt;
      started_ = false;
    }
  } catch (const PageFault& fault) {
    return current_ != nullptr ? failure_of(*current_, fault) : Failure{kMemoryViolationError, fault};
  } catch (const WaveError& error) {
    const std::string message = describe(*current_, error.reason);
    if (error.kind == WaveError::kIllegalInstruction) return Failure{kIllegalInstructionError, {}, message};
    memcheck::is_on() && error.kind == WaveError::kMemoryViolation ? log::error(message) : log::info(message);
    return Failure{error.kind == WaveError::kTrap ? kTrapError : kMemoryViolationError};
  } catch (const std::exception& error) {
    return Failure{
        kTrapError, {}, text("the emulator failed in kernel {}: {}", dispatch_->kernel->name, error.what())};
  }
}

}  // namespace transom::emulator
