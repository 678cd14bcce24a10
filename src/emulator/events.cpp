#include "emulator/events.h"

#include <algorithm>

namespace transom::emulator {
namespace {

constexpr u32 kMailboxSlots = 4096;
constexpr u32 kForever = ~u32{0};

}  // namespace

std::optional<u32> Events::create(u32 type, bool auto_reset) {
  const std::lock_guard lock(mutex_);
  u32 id = 0;
  if (type != kSignal && type != kDebug) {
    id = next_other_id_++;
  } else if (!free_slots_.empty()) {
    id = free_slots_.back();
    free_slots_.pop_back();
  } else if (next_slot_ < kMailboxSlots) {
    id = next_slot_++;
  } else {
    return std::nullopt;
  }
  events_.emplace(id, Event{type, auto_reset});
  return id;
}

bool Events::destroy(u32 id) {
  const std::lock_guard lock(mutex_);
  if (events_.erase(id) == 0) return false;
  if (id < kMailboxSlots) free_slots_.push_back(id);
  for (Waiter* waiter : waiters_) {
    if (std::ranges::find(waiter->awaited, id, &AwaitedEvent::id) == waiter->awaited.end()) continue;
    waiter->failed = true;
    waiter->wake.notify_one();
  }
  return true;
}

void Events::fire(u32 id, Event& event) {
  ++event.age;
  event.signalled = true;
  for (Waiter* waiter : waiters_) {
    for (size_t index = 0; index < waiter->awaited.size(); ++index) {
      if (waiter->awaited[index].id != id) continue;
      waiter->fired[index] = true;
      event.signalled = !event.auto_reset;
      waiter->wake.notify_one();
    }
  }
}

bool Events::set(u32 id) {
  const std::lock_guard lock(mutex_);
  const auto found = events_.find(id);
  if (found != events_.end()) fire(id, found->second);
  return found != events_.end();
}

void Events::interrupt(u32 partial_id) {
  for (u32 id = partial_id & 0xff; id < kMailboxSlots; id += 0x100) set(id);
}

bool Events::reset(u32 id) {
  const std::lock_guard lock(mutex_);
  const auto found = events_.find(id);
  if (found != events_.end()) found->second.signalled = false;
  return found != events_.end();
}

Events::WaitResult Events::wait(std::span<AwaitedEvent> awaited, bool all, u32 milliseconds) {
  std::unique_lock lock(mutex_);
  Waiter waiter{awaited};
  for (const AwaitedEvent& request : awaited) {
    const auto found = events_.find(request.id);
    if (found == events_.end()) return WaitResult::kFailed;
    Event& event = found->second;
    const bool aged = event.type == kSignal && request.last_age != 0 && request.last_age != event.age;
    waiter.fired.push_back(event.signalled || aged);
    event.signalled = event.signalled && !event.auto_reset;
  }
  const auto done = [&] {
    const size_t fired = std::ranges::count(waiter.fired, true);
    return waiter.failed || (all ? fired == awaited.size() : fired != 0);
  };
  waiters_.push_back(&waiter);
  if (milliseconds == kForever) {
    waiter.wake.wait(lock, done);
  } else {
    waiter.wake.wait_for(lock, std::chrono::milliseconds(milliseconds), done);
  }
  std::erase(waiters_, &waiter);
  if (waiter.failed) return WaitResult::kFailed;
  if (!done()) return WaitResult::kTimeout;
  for (size_t index = 0; index < awaited.size(); ++index) {
    if (!waiter.fired[index]) continue;
    const Event& event = events_.at(awaited[index].id);
    if (event.type == kMemory) awaited[index].fault = event.fault;
    if (event.type == kSignal && awaited[index].last_age != 0) awaited[index].last_age = event.age;
  }
  return WaitResult::kComplete;
}

void Events::report_memory_fault(u32 gpu_id, u64 address, bool read_only) {
  const std::lock_guard lock(mutex_);
  for (auto& [id, event] : events_) {
    if (event.type != kMemory || event.fault.gpu_id != 0) continue;
    event.fault = {.not_present = !read_only,
                   .read_only = read_only,
                   .address = address & ~u64{0xfff},
                   .gpu_id = gpu_id};
    fire(id, event);
  }
}

}  // namespace transom::emulator
