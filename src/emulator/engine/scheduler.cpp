#include "emulator/engine/scheduler.h"

#include <sched.h>
#include <sys/prctl.h>
#include <xmmintrin.h>

#include <algorithm>
#include <utility>

#include "support/host.h"
#include "support/threads.h"

namespace transom::emulator {
namespace {

// A doorbell is a plain store, so one idle thread polls: without sleeping at first, then ever more rarely.
// It never yields, which on a busy host would cost it a whole time slice.
constexpr u64 kSpinNanoseconds = 40'000;
constexpr u64 kShortestNap = 15'000;
constexpr u64 kLongestNap = 5'000'000;
constexpr u64 kIdleTimePerNap = 8;
// Below this many instructions, waking another thread costs more than it gains.
constexpr u64 kWorthSharing = 4000;
constexpr u64 kMostSleepingTurns = 100'000;
constexpr u64 kTurnsPerNap = 16;
constexpr u64 kLongestTurn = 100'000;
constexpr unsigned kDefaultFloatControl = 0x1f80;

// Turns grow with the dispatch, so that a short one is soon shared, and a long one rarely takes the lock.
u64 allowance_of(const Dispatch& dispatch) { return std::min(total(dispatch.counts), kLongestTurn); }

bool fits(const Footprint& needed, const Footprint& used, const Footprint& capacity) {
  return used.simd_share + needed.simd_share <= capacity.simd_share &&
         used.lds_bytes + needed.lds_bytes <= capacity.lds_bytes &&
         used.barriers + needed.barriers <= capacity.barriers;
}

void account(Footprint& used, const Footprint& group, int sign) {
  used.simd_share += sign * group.simd_share;
  used.lds_bytes += sign * group.lds_bytes;
  used.barriers += sign * group.barriers;
}

}  // namespace

void Scheduler::start_threads() {
  try {
    for (const unsigned wanted = usable_cpus(); threads_ < wanted; ++threads_, ++awake_threads_)
      start_thread("transom-gpu", [this] { work(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  if (threads_ == 0) throw std::system_error(EAGAIN, std::generic_category());
}

void Scheduler::notice_queue() {
  if (threads_ == 0) start_threads();
  idle_since_ = 0;
  doorbell_likely_.notify_one();
}

void Scheduler::add_queue(u32 id, std::unique_ptr<Queue> queue) {
  const std::lock_guard lock(mutex_);
  notice_queue();
  queues_[id] = std::move(queue);
}

void Scheduler::add_queue(u32 id, std::unique_ptr<SdmaQueue> queue) {
  const std::lock_guard lock(mutex_);
  notice_queue();
  sdma_queues_[id] = std::move(queue);
}

bool Scheduler::update_queue(u32 id, bool suspended, u32 priority) {
  const std::lock_guard lock(mutex_);
  const auto found = queues_.find(id);
  if (found == queues_.end()) return false;
  found->second->suspended = suspended;
  found->second->priority = priority;
  return true;
}

bool Scheduler::confine_queue(u32 id, u32 unit_mask) {
  const std::lock_guard lock(mutex_);
  const auto found = queues_.find(id);
  if (found != queues_.end()) found->second->unit_mask = unit_mask;
  return found != queues_.end();
}

bool Scheduler::remove_queue(u32 id) {
  std::unique_lock lock(mutex_);
  if (sdma_queues_.erase(id) != 0) return true;
  auto entry = queues_.extract(id);
  if (entry.empty()) return false;
  const auto reconsider_evicted = [&] {
    std::ranges::move(evicted_, std::back_inserter(runnable_));
    evicted_.clear();
    doorbell_likely_.notify_one();
  };
  entry.mapped()->stop();
  reconsider_evicted();
  group_released_.wait(lock, [&] { return !entry.mapped()->has_resident_groups(); });
  entry.mapped().reset();
  reconsider_evicted();
  return true;
}

void Scheduler::expect_work() { doorbell_likely_.notify_one(); }

bool Scheduler::advance_queues(Tlbs& tlbs) {
  bool progressed = false;
  for (const auto& [id, queue] : queues_) progressed |= queue->advance(tlbs[queue->gpu().index]);
  for (const auto& [id, queue] : sdma_queues_) progressed |= queue->advance(tlbs[queue->gpu().index]);
  return progressed;
}

bool Scheduler::admit_from(Queue& queue) {
  Dispatch& dispatch = *queue.launching();
  Gpu& gpu = queue.gpu();
  for (unsigned step = 0; step < gpu.in_use.size(); ++step) {
    const unsigned processor = (dispatch.unstarted.back().first + step) % gpu.in_use.size();
    if ((queue.unit_mask >> processor * gpu.model.units_per_processor() % 32 & 1) == 0) continue;
    if (!fits(dispatch.footprint, gpu.in_use[processor], gpu.capacity())) continue;
    account(gpu.in_use[processor], dispatch.footprint, 1);
    if (spare_.empty()) spare_.push_back(std::make_unique<Workgroup>());
    Workgroup& group = *runnable_.emplace_back(std::move(spare_.back()));
    spare_.pop_back();
    group.assign(dispatch, processor, allowance_of(dispatch));
    queue.take_scratch(group);
    return true;
  }
  return false;
}

// One workgroup is admitted per turn, so their number grows only while they outlast their turns. Short
// ones then reuse the same few host cache lines. Queues of equal priority go in rotation.
void Scheduler::admit_workgroup() {
  for (u32 ceiling = ~u32{0};;) {
    std::optional<u32> best;
    for (const auto& [id, queue] : queues_) {
      if (queue->launching() != nullptr && queue->priority < ceiling)
        best = std::max(best.value_or(0), queue->priority);
    }
    if (!best) return;
    auto next = queues_.upper_bound(last_admitted_queue_);
    for (size_t tried = 0; tried < queues_.size(); ++tried, ++next) {
      if (next == queues_.end()) next = queues_.begin();
      Queue& queue = *next->second;
      if (queue.priority != *best || queue.launching() == nullptr || !admit_from(queue)) continue;
      last_admitted_queue_ = next->first;
      return;
    }
    ceiling = *best;
  }
}

void Scheduler::release(std::unique_ptr<Workgroup> group) {
  Dispatch& dispatch = group->dispatch();
  account(dispatch.queue->gpu().in_use[group->processor()], dispatch.footprint, -1);
  dispatch.queue->return_scratch(*group);
  --dispatch.resident_groups;
  if (dispatch.queue->stopped()) group_released_.notify_all();
  spare_.push_back(std::move(group));
}

void Scheduler::run_turn(std::unique_lock<std::mutex>& lock, Tlbs& tlbs, Turn& turn) {
  std::unique_ptr<Workgroup> group = std::move(runnable_.front());
  runnable_.pop_front();
  if (const Queue& own = *group->dispatch().queue; own.evicted() && !own.stopped()) {
    evicted_.push_back(std::move(group));
    return;
  }
  Dispatch& dispatch = group->dispatch();
  Queue& queue = *dispatch.queue;
  if (!queue.stopped()) {
    const bool more = !runnable_.empty() || !dispatch.unstarted.empty();
    const u64 allowance = allowance_of(dispatch);
    if (more && awake_threads_ < threads_ && allowance > kWorthSharing) {
      work_to_share_.notify_one();
    }
    lock.unlock();
    Tlb& tlb = tlbs[queue.gpu().index];
    turn.counts = {};
    std::optional<Failure> failure;
    {
      const AddressSpace::Pin pin(queue.gpu().memory);
      tlb.refresh(queue.gpu().memory);
      failure = group->run(tlb, turn, allowance);
    }
    record_bus_traffic(queue.gpu().model, BusTraffic::kKernels, std::exchange(tlb.remote_bytes, 0));
    lock.lock();
    for (size_t category = 0; category < turn.counts.size(); ++category)
      dispatch.counts[category] += turn.counts[category];
    group->settle();
    sleeping_turns_ = group->is_asleep() ? sleeping_turns_ + 1 : 0;
    if (failure) queue.fail(*failure, tlb);
  }
  if (queue.stopped() || group->finished()) {
    release(std::move(group));
  } else {
    runnable_.push_back(std::move(group));
  }
}

void Scheduler::idle(std::unique_lock<std::mutex>& lock, u64 idle_nanoseconds) {
  if (awake_threads_ > 1) {
    // Another thread polls the queues between its turns.
    --awake_threads_;
    work_to_share_.wait(lock);
    ++awake_threads_;
  } else if (idle_nanoseconds < kSpinNanoseconds) {
    lock.unlock();
    for (int pause = 0; pause < 16; ++pause) _mm_pause();
    lock.lock();
  } else {
    doorbell_likely_.wait_for(lock, std::chrono::nanoseconds(std::clamp(idle_nanoseconds / kIdleTimePerNap,
                                                                        kShortestNap, kLongestNap)));
  }
}

void Scheduler::work() {
  prctl(PR_SET_TIMERSLACK, 1000);
  _mm_setcsr(kDefaultFloatControl);  // The application's own mode is inherited.
  const auto tlbs = std::make_unique<Tlbs>();
  const auto turn = std::make_unique<Turn>();
  std::unique_lock lock(mutex_);
  while (true) {
    if (advance_queues(*tlbs)) idle_since_ = 0;
    admit_workgroup();
    if (!runnable_.empty()) {
      run_turn(lock, *tlbs, *turn);
      idle_since_ = 0;
      // Such kernels may be waiting for the host's compiler, which needs the cores.
      if (sleeping_turns_ > kMostSleepingTurns && sleeping_turns_ % kTurnsPerNap == 0)
        doorbell_likely_.wait_for(lock, std::chrono::milliseconds(1));
      continue;
    }
    const u64 now = nanoseconds();
    if (idle_since_ == 0) idle_since_ = now;
    idle(lock, now - idle_since_);
  }
}

}  // namespace transom::emulator
