#include "hsa/queue.h"

#include <atomic>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include "hsa/call.h"
#include "hsa/memory.h"
#include "support/lifetime.h"

namespace transom::hsa {

// ROCr 6.3 keeps a pointer to each queue that it has destroyed, and follows them when memory runs out. So
// we never destroy one: a sound queue waits for its next user, and a stopped one is left inactive.
struct Lease {
  const Gpu* gpu;
  QueueKind kind;
  hsa_queue_t* queue = nullptr;
  std::mutex mutex;
  Queue::ErrorHandler on_error;
  std::atomic<bool> is_stopped = false;
  bool is_confined = false;
  bool is_taken = true;
};

namespace {

struct Leases {
  std::mutex mutex;
  std::list<Lease> all;
};

void on_queue_error(hsa_status_t status, hsa_queue_t* /*queue*/, void* data) {
  auto& lease = *static_cast<Lease*>(data);
  const std::lock_guard lock(lease.mutex);
  lease.is_stopped = true;
  if (lease.on_error) lease.on_error(status);
}

hsa_signal_t handle_of(const Signal* signal) { return signal != nullptr ? signal->handle() : hsa_signal_t{}; }

Lease& take_lease(const Gpu& gpu, QueueKind kind) {
  auto& leases = immortal<Leases>();
  const std::lock_guard lock(leases.mutex);
  for (Lease& lease : leases.all) {
    if (lease.gpu == &gpu && lease.kind == kind && !std::exchange(lease.is_taken, true)) return lease;
  }
  std::list<Lease> made;
  Lease& lease = made.emplace_back(&gpu, kind);
  hsa_status_t status{};
  succeeds_with_room([&] {
    return status = ROCR(hsa_queue_create)(gpu.agent, Queue::kPackets, HSA_QUEUE_TYPE_MULTI, on_queue_error,
                                           &lease, UINT32_MAX, UINT32_MAX, &lease.queue);
  });
  check(status, "hsa_queue_create");
  // Events take their times from the packet processor.
  ROCR(hsa_amd_profiling_set_profiler_enabled)(lease.queue, 1);
  if (kind == QueueKind::kHighPriority)
    ROCR(hsa_amd_queue_set_priority)(lease.queue, HSA_AMD_QUEUE_PRIORITY_HIGH);
  // Asked for this type, ROCr hands out one shared queue whose errors abort the process, so a kernel's assert
  // would. That queue is an ordinary one with this field set, which is all that its scratch allocator reads.
  if (kind == QueueKind::kCooperative) lease.queue->type = HSA_QUEUE_TYPE_COOPERATIVE;
  leases.all.splice(leases.all.end(), made);
  return lease;
}

}  // namespace

Queue::Queue(const Gpu& gpu, QueueKind kind, ErrorHandler on_error)
    : lease_(&take_lease(gpu, kind)),
      queue_(lease_->queue),
      fixed_(*queue_),
      write_index_(ROCR(hsa_queue_load_write_index_relaxed)(queue_)),
      rung_index_(write_index_) {
  const std::lock_guard lock(lease_->mutex);
  lease_->on_error = std::move(on_error);
}

Queue::~Queue() {
  std::unique_lock lock(lease_->mutex);
  lease_->on_error = nullptr;
  if (lease_->is_stopped) return;
  if (std::exchange(lease_->is_confined, false)) ROCR(hsa_amd_queue_cu_set_mask)(queue_, 0, nullptr);
  lock.unlock();
  const std::lock_guard leases_lock(immortal<Leases>().mutex);
  lease_->is_taken = false;
}

size_t Queue::count_with_another(const Gpu& gpu, QueueKind kind) {
  auto& leases = immortal<Leases>();
  const std::lock_guard lock(leases.mutex);
  size_t count = 0;
  bool has_spare = false;
  for (const Lease& lease : leases.all) {
    if (lease.gpu != &gpu || lease.is_stopped) continue;
    ++count;
    has_spare |= lease.kind == kind && !lease.is_taken;
  }
  return has_spare ? count : count + 1;
}

void Queue::abort() {
  ROCR(hsa_queue_inactivate)(queue_);
  const std::lock_guard lock(lease_->mutex);
  lease_->is_stopped = true;
}

void Queue::confine_to(std::span<const uint32_t> unit_mask) {
  lease_->is_confined = true;
  ROCR_CHECKED(hsa_amd_queue_cu_set_mask, queue_, 32 * unit_mask.size(), unit_mask.data());
}

bool Queue::has_room(uint32_t packets) {
  const auto fits = [&] { return write_index_ + packets - seen_read_index_ < fixed_.size; };
  if (!fits()) seen_read_index_ = ROCR(hsa_queue_load_read_index_scacquire)(queue_);
  return fits();
}

bool Queue::is_behind_by(uint32_t packets) {
  if (write_index_ < looked_at_ + packets) return is_behind_;
  looked_at_ = write_index_;
  seen_read_index_ = ROCR(hsa_queue_load_read_index_scacquire)(queue_);
  return is_behind_ = write_index_ - seen_read_index_ >= packets;
}

void Queue::ring() {
  if (std::exchange(rung_index_, write_index_) == write_index_) return;
  ROCR(hsa_queue_store_write_index_screlease)(queue_, write_index_);
  ROCR(hsa_signal_store_screlease)(fixed_.doorbell_signal, write_index_ - 1);
}

template <class Packet>
void Queue::publish(const Packet& packet, hsa_packet_type_t type, Ordering ordering, uint16_t setup) {
  const uint32_t header = type << HSA_PACKET_HEADER_TYPE |
                          int{ordering.waits_for_earlier} << HSA_PACKET_HEADER_BARRIER |
                          ordering.acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                          ordering.release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  auto* packets = static_cast<Packet*>(fixed_.base_address);
  const uint64_t last = fixed_.size - 1;  // Sizes are powers of two.
  auto* slot = reinterpret_cast<uint32_t*>(packets + (write_index_++ & last));
  prefetch_for_writing(packets + ((write_index_ + 2) & last));
  // The packet processor owns the slot from the moment that its first word is valid.
  std::memcpy(slot + 1, reinterpret_cast<const uint32_t*>(&packet) + 1, sizeof packet - sizeof *slot);
  std::atomic_ref(*slot).store(header | uint32_t{setup} << 16, std::memory_order_release);
}

void Queue::dispatch(const DispatchShape& shape, void* arguments, Ordering ordering, const Signal* done) {
  const hsa_kernel_dispatch_packet_t packet{
      .workgroup_size_x = shape.workgroup[0],
      .workgroup_size_y = shape.workgroup[1],
      .workgroup_size_z = shape.workgroup[2],
      .grid_size_x = shape.work_items[0],
      .grid_size_y = shape.work_items[1],
      .grid_size_z = shape.work_items[2],
      .private_segment_size = shape.private_bytes,
      .group_segment_size = shape.group_bytes,
      .kernel_object = shape.kernel_object,
      .kernarg_address = arguments,
      .completion_signal = handle_of(done),
  };
  publish(packet, HSA_PACKET_TYPE_KERNEL_DISPATCH, ordering,
          3 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS);
}

void Queue::barrier(const Signal* until_zero, Ordering ordering, const Signal* done) {
  hsa_barrier_and_packet_t packet{.completion_signal = handle_of(done)};
  packet.dep_signal[0] = handle_of(until_zero);
  publish(packet, HSA_PACKET_TYPE_BARRIER_AND, ordering, 0);
}

}  // namespace transom::hsa
