#include "emulator/engine/queue.h"

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "support/log.h"

namespace transom::emulator {
namespace {

// What the firmware stores in the queue's inactive signal.
enum FirmwareCode : i64 {
  kNeedsScratch = 1,
  kInvalidDimensions = 2,
  kInvalidGroupMemory = 4,
  kInvalidCode = 8,
  kInvalidPacket = 32,
  kGroupTooLarge = 64,
  kOutOfRegisters = 128,
  kInvalidVendorPacket = 256,
  kReclaimScratch = 512,
  kWave32Scratch = 0x400,
};

constexpr u32 kLargestWorkgroup = 1024;
constexpr u8 kIndirectBufferFormat = 1;

template <class T>
std::atomic_ref<T> shared(const volatile T& value) {
  return std::atomic_ref<T>(const_cast<T&>(value));
}

template <class T>
T round_up(T value, T unit) {
  return (value + unit - 1) / unit * unit;
}

// From version 6.4, ROCr lets a queue keep a large scratch, and takes it back when memory runs short, on
// firmware that agrees to stop using it after a given packet. Our header predates the fields for that.
struct ScratchLoan {
  static ScratchLoan of(amd_queue_t& queue) {
    constexpr size_t kLastUsedOffset = 256;
    auto* words = reinterpret_cast<u64*>(&queue);
    return {words[offsetof(amd_queue_t, queue_inactive_signal) / sizeof(u64) - 1],
            words[kLastUsedOffset / sizeof(u64)]};
  }

  const u64& last_allowed;
  u64& last_used;
};
constexpr u32 kFirmwareReclaimsScratch = 1;
constexpr u32 kRuntimeReclaimsScratch = 2;

i64 signal_value(hsa_signal_t signal, Tlb& tlb) {
  return shared(tlb.object<const amd_signal_t>(signal.handle).value);
}

template <class Change>
void change_signal(amd_signal_t& signal, Events& events, Change change) {
  // A waiter may destroy the signal as soon as it changes.
  const bool has_event = signal.event_mailbox_ptr != 0;
  const u32 event = signal.event_id;
  change(shared(signal.value));
  if (has_event) events.set(event);
}

bool barrier_is_open(const hsa_barrier_and_packet_t& packet, bool all, Tlb& tlb) {
  const auto fired = [&](hsa_signal_t signal) {
    return signal.handle == 0 ? all : signal_value(signal, tlb) == 0;
  };
  return all ? std::ranges::all_of(packet.dep_signal, fired) : std::ranges::any_of(packet.dep_signal, fired);
}

bool barrier_is_open(const hsa_amd_barrier_value_packet_t& packet, Tlb& tlb) {
  if (packet.signal.handle == 0) return true;
  const i64 value = signal_value(packet.signal, tlb) & packet.mask;
  switch (packet.cond) {
    case HSA_SIGNAL_CONDITION_EQ: return value == packet.value;
    case HSA_SIGNAL_CONDITION_NE: return value != packet.value;
    case HSA_SIGNAL_CONDITION_LT: return value < packet.value;
    case HSA_SIGNAL_CONDITION_GTE: return value >= packet.value;
    default: throw Failure{kInvalidVendorPacket};
  }
}

u64 value_address(hsa_signal_t signal) { return signal.handle + offsetof(amd_signal_t, value); }

std::vector<hsa_signal_t> dependencies_of(const hsa_kernel_dispatch_packet_t& packet) {
  const auto barrier = std::bit_cast<hsa_barrier_and_packet_t>(packet);
  const auto value = std::bit_cast<hsa_amd_barrier_value_packet_t>(packet);
  switch (static_cast<u8>(packet.header)) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH: return {};
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      if (value.header.AmdFormat != HSA_AMD_PACKET_TYPE_BARRIER_VALUE) return {};
      return {value.signal};
    default: return {std::begin(barrier.dep_signal), std::end(barrier.dep_signal)};
  }
}

void choose_samples(Dispatch& dispatch, const Gpu& gpu, u64 groups, Tlb& tlb) {
  const Footprint &room = gpu.capacity(), &taken = dispatch.footprint;
  const auto arguments = reinterpret_cast<u64>(dispatch.packet.kernarg_address);
  const unsigned resident =
      std::min({room.simd_share / taken.simd_share, room.lds_bytes / std::max(taken.lds_bytes, 1U),
                taken.barriers != 0 ? room.barriers : ~0U});
  dispatch.samples = std::make_unique<timing::GridSamples>(
      gpu.model,
      timing::GridShape{groups, dispatch.waves_per_group, resident, static_cast<unsigned>(gpu.in_use.size()),
                        arguments, tlb.find(arguments).local, dispatch.kernel->descriptor.is_in_wgp_mode()});
  if (!timing::runs_samples_only() || belongs_to_runtime(dispatch.kernel->name)) return;
  dispatch.unstarted.clear();
  for (const u64 group : dispatch.samples->groups())
    dispatch.unstarted.insert(dispatch.unstarted.begin(), {group, group + 1});
}

// Works out what each workgroup needs, and refuses one that no processor could host.
void measure(Dispatch& dispatch) {
  const Extent size = dispatch.group_size();
  const u64 threads = u64{size[0]} * size[1] * size[2];
  const unsigned dimensions = dispatch.packet.setup & 3;
  if (threads == 0 || dimensions == 0) throw Failure{kInvalidDimensions};
  for (size_t axis = dimensions; axis < 3; ++axis) {
    if (size[axis] > 1 || dispatch.grid()[axis] > 1) throw Failure{kInvalidDimensions};
  }
  if (threads > kLargestWorkgroup) throw Failure{kGroupTooLarge};
  const KernelShape& shape = dispatch.kernel->program.shape();
  const GpuModel& model = *shape.model;
  if (dispatch.packet.group_segment_size > model.lds_bytes) throw Failure{kInvalidGroupMemory};
  const unsigned registers =
      round_up(shape.vector_registers * shape.lanes / model.native_lanes(), model.vector_file.granule);
  unsigned per_simd = std::min(model.waves_per_simd, model.vector_file.size / registers);
  if (const auto [file, granule] = model.scalar_file; file != 0)
    per_simd = std::min(per_simd, file / round_up(dispatch.kernel->descriptor.scalar_registers(), granule));
  const unsigned waves = dispatch.waves_per_group = (threads + shape.lanes - 1) / shape.lanes;
  if (waves > per_simd * kSimdsPerProcessor) throw Failure{kOutOfRegisters};
  dispatch.footprint = {waves * (Footprint::kWholeSimd / per_simd),
                        round_up(dispatch.packet.group_segment_size, model.lds_granule), waves > 1 ? 1U : 0U};
}

}  // namespace

Queue::Queue(Gpu& gpu, Events& events, amd_queue_t& descriptor, u64* doorbell)
    : gpu_(gpu),
      events_(events),
      descriptor_(descriptor),
      doorbell_(doorbell),
      next_packet_(descriptor.read_dispatch_id),
      rung_packets_(next_packet_) {
  *doorbell_ = last_ring_;
  descriptor_.caps |= kFirmwareReclaimsScratch;
}

Queue::~Queue() { gpu_.faulted_queues -= has_faulted_ ? 1 : 0; }

// Producers may ring out of order, and we see only the last value, so any ring covers all that is written.
bool Queue::has_work() {
  if (const u64 ring = shared(*doorbell_); ring != last_ring_) {
    last_ring_ = ring;
    rung_packets_ = std::max({rung_packets_, ring + 1, shared(descriptor_.write_dispatch_id).load()});
    if (timing::is_on()) track_.note_submission(rung_packets_);
  }
  if (!in_flight_.empty() && in_flight_.front().finished()) return true;
  if (suspended || next_packet_ >= rung_packets_) return false;
  return in_flight_.empty() || in_flight_.back().all_started();
}

bool Queue::advance(Tlb& tlb) {
  if (stopped_ || evicted() || !has_work()) return false;
  bool progressed = false;
  std::optional<Failure> failure;
  try {
    const AddressSpace::Pin pin(gpu_.memory);
    tlb.refresh(gpu_.memory);
    while (retire(tlb) || start_packet(tlb)) progressed = true;
  } catch (const PageFault& fault) {
    failure = {kMemoryViolationError, fault};
  } catch (const Failure& refusal) {
    failure = refusal;
  }
  if (failure) fail(*failure, tlb);
  return progressed;
}

// Packets retire in order. Kernels may read their packet, so its slot is held until then.
bool Queue::retire(Tlb& tlb) {
  if (in_flight_.empty() || !in_flight_.front().finished()) return false;
  const Dispatch& done = in_flight_.front();
  std::optional<timing::Interval> estimated;
  if (timing::is_on()) {
    const bool is_awaited =
        done.packet.completion_signal.handle != 0 && done.packet_index + 1 == rung_packets_;
    if (is_awaited && !timing::Track::is_host_silent()) return false;
    estimated = estimate(done, is_awaited);
  }
  if (gpu_.cache_shadow) gpu_.cache_shadow->end(done.shadowed_packet, done.packet.header);
  if (done.kernel) record_launch(done.kernel->name, done.counts);
  shared(*reinterpret_cast<u16*>(done.packet_address))
      .store(HSA_PACKET_TYPE_INVALID, std::memory_order_relaxed);
  shared(descriptor_.read_dispatch_id).store(done.packet_index + 1, std::memory_order_release);
  if (done.scratch_per_wave != 0 && scratch_is_single_use()) {
    scratch_state_ = ScratchState::kReclaiming;
    notify_runtime(kReclaimScratch, tlb);
  }
  if (done.packet.completion_signal.handle != 0) {
    auto& signal = tlb.object<amd_signal_t>(done.packet.completion_signal.handle);
    if (done.start_time != 0) {
      signal.start_ts = estimated ? timing::ticks_at(estimated->start) : done.start_time;
      signal.end_ts = estimated ? timing::ticks_at(estimated->end) : realtime_ticks();
    }
    change_signal(signal, events_, [](auto value) { --value; });
  }
  in_flight_.pop_front();
  return true;
}

timing::Interval Queue::estimate(const Dispatch& done, bool is_awaited) {
  for (const hsa_signal_t signal : dependencies_of(done.packet)) track_.wait_for(value_address(signal));
  std::optional<KernelEstimate> kernel;
  if (done.samples) kernel = done.samples->estimate(gpu_.cache_history);
  const timing::Interval interval = track_.run_packet(done.packet_index, done.packet.header, gpu_.model,
                                                      kernel ? &*kernel : nullptr, gpu_.estimated_free);
  if (kernel) record_estimate(done.kernel->name, *kernel);
  if (done.packet.completion_signal.handle != 0)
    track_.note_signal(value_address(done.packet.completion_signal), gpu_.model, is_awaited);
  return interval;
}

bool Queue::start_packet(Tlb& tlb) {
  if (suspended || next_packet_ >= rung_packets_) return false;
  if (!in_flight_.empty() && !in_flight_.back().all_started()) return false;
  auto* slot = static_cast<hsa_kernel_dispatch_packet_t*>(descriptor_.hsa_queue.base_address) +
               next_packet_ % descriptor_.hsa_queue.size;
  const u16 header = shared(slot->header);
  const auto type = static_cast<u8>(header);
  if (type == HSA_PACKET_TYPE_INVALID || in_flight_.size() == descriptor_.hsa_queue.size) return false;
  if ((header >> HSA_PACKET_HEADER_BARRIER & 1) != 0 && !in_flight_.empty()) return false;
  Dispatch dispatch{.queue = this,
                    .events = &events_,
                    .packet = *slot,
                    .packet_address = reinterpret_cast<u64>(slot),
                    .packet_index = next_packet_,
                    .descriptor = &descriptor_};
  bool started = false;
  switch (type) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH: started = start_dispatch(dispatch, tlb); break;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC: started = start_vendor_packet(dispatch, tlb); break;
    case HSA_PACKET_TYPE_BARRIER_AND:
    case HSA_PACKET_TYPE_BARRIER_OR:
      started = barrier_is_open(std::bit_cast<hsa_barrier_and_packet_t>(dispatch.packet),
                                type == HSA_PACKET_TYPE_BARRIER_AND, tlb);
      break;
    default: throw Failure{kInvalidPacket};
  }
  if (!started) return false;
  dispatch.cache_shadow = gpu_.cache_shadow.get();
  if (gpu_.cache_shadow) dispatch.shadowed_packet = gpu_.cache_shadow->begin(header);
  if ((shared(descriptor_.queue_properties) & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING) != 0)
    dispatch.start_time = realtime_ticks();
  in_flight_.push_back(std::move(dispatch));
  ++next_packet_;
  return true;
}

bool Queue::start_vendor_packet(const Dispatch& dispatch, Tlb& tlb) {
  const auto packet = std::bit_cast<hsa_amd_barrier_value_packet_t>(dispatch.packet);
  if (packet.header.AmdFormat == HSA_AMD_PACKET_TYPE_BARRIER_VALUE) return barrier_is_open(packet, tlb);
  if (packet.header.AmdFormat != kIndirectBufferFormat) throw Failure{kInvalidVendorPacket};
  // ROCr sends these only to flush the caches after it loads code.
  gpu_.kernels.invalidate(tlb);
  return true;
}

bool Queue::start_dispatch(Dispatch& dispatch, Tlb& tlb) {
  if (dispatch.packet.kernel_object == 0) throw Failure{kInvalidCode};
  dispatch.kernel = gpu_.kernels.find(gpu_.model, dispatch.packet.kernel_object, tlb);
  measure(dispatch);
  // A grid whose workgroups cannot be counted would never end anyway.
  const u64 plane = u64{dispatch.groups_along(0)} * dispatch.groups_along(1);
  u64 groups = 0;
  if (__builtin_mul_overflow(plane, dispatch.groups_along(2), &groups)) groups = ~u64{0};
  if (groups != 0) dispatch.unstarted = {{0, groups}};
  if (groups != 0 && timing::is_on()) choose_samples(dispatch, gpu_, groups, tlb);
  const bool needs_scratch =
      dispatch.kernel->descriptor.uses_scratch() && dispatch.packet.private_segment_size != 0;
  return !needs_scratch || obtain_scratch(dispatch, tlb);
}

bool Queue::scratch_is_single_use() const {
  return (shared(descriptor_.queue_properties) & AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE) != 0;
}

bool Queue::obtain_scratch(Dispatch& dispatch, Tlb& tlb) {
  if (scratch_state_ == ScratchState::kRequested && signal_value(descriptor_.queue_inactive_signal, tlb) != 0)
    return false;
  if (scratch_is_single_use() && (scratch_state_ == ScratchState::kReclaiming || !in_flight_.empty()))
    return false;
  scratch_state_ = ScratchState::kReady;
  const u32 ring = descriptor_.compute_tmpring_size;
  const u32 slots = ring & 0xfff;
  const u32 slot_bytes = (ring >> 12) * (gpu_.model.has(kFineScratchGranule) ? 256 : 1024);
  const unsigned lanes = dispatch.kernel->program.shape().lanes;
  const bool is_on_loan = (descriptor_.caps & kRuntimeReclaimsScratch) != 0;
  const bool is_recalled =
      is_on_loan && dispatch.packet_index > shared(ScratchLoan::of(descriptor_).last_allowed);
  if (is_recalled || slots < dispatch.waves_per_group ||
      slot_bytes < u64{dispatch.packet.private_segment_size} * lanes) {
    // ROCr finds the packet by the read index, and frees the scratch that the queue has.
    if (!in_flight_.empty()) return false;
    scratch_state_ = ScratchState::kRequested;
    notify_runtime(kNeedsScratch | (lanes == 32 ? i64{kWave32Scratch} : 0), tlb);
    return false;
  }
  if (!has_resident_groups() && free_scratch_.size() != slots) {
    free_scratch_.resize(slots);
    std::iota(free_scratch_.rbegin(), free_scratch_.rend(), 0);
  }
  if (is_on_loan) shared(ScratchLoan::of(descriptor_).last_used).store(dispatch.packet_index);
  dispatch.scratch_per_wave = slot_bytes;
  return true;
}

void Queue::notify_runtime(i64 code, Tlb& tlb) {
  change_signal(tlb.object<amd_signal_t>(descriptor_.queue_inactive_signal.handle), events_,
                [&](auto value) { value.store(code); });
}

Dispatch* Queue::launching() {
  if (stopped_ || evicted() || in_flight_.empty() || in_flight_.back().unstarted.empty()) return nullptr;
  Dispatch& dispatch = in_flight_.back();
  return dispatch.scratch_per_wave != 0 && free_scratch_.size() < dispatch.waves_per_group ? nullptr
                                                                                           : &dispatch;
}

void Queue::take_scratch(Workgroup& group) {
  const size_t count = group.dispatch().scratch_per_wave != 0 ? group.dispatch().waves_per_group : 0;
  group.scratch_slots.assign(free_scratch_.end() - count, free_scratch_.end());
  free_scratch_.resize(free_scratch_.size() - count);
}

void Queue::return_scratch(Workgroup& group) {
  free_scratch_.insert(free_scratch_.end(), group.scratch_slots.begin(), group.scratch_slots.end());
}

bool Queue::has_resident_groups() const {
  return std::ranges::any_of(in_flight_,
                             [](const Dispatch& dispatch) { return dispatch.resident_groups != 0; });
}

void Queue::stop() {
  if (std::exchange(stopped_, true)) return;
  for (const Dispatch& dispatch : in_flight_) {
    if (dispatch.kernel) record_launch(dispatch.kernel->name, dispatch.counts);
  }
}

void Queue::fail(const Failure& failure, Tlb& tlb) {
  if (stopped_) return;
  stop();
  if (!failure.message.empty()) log::error(failure.message);
  if (failure.fault) {
    has_faulted_ = true;
    ++gpu_.faulted_queues;
    return events_.report_memory_fault(gpu_.id(), failure.fault->address, failure.fault->read_only);
  }
  const AddressSpace::Pin pin(gpu_.memory);
  tlb.refresh(gpu_.memory);
  if (tlb.find(descriptor_.queue_inactive_signal.handle).size != 0) notify_runtime(failure.queue_error, tlb);
}

}  // namespace transom::emulator
