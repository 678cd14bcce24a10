// The kernel driver's events, on which ROCr's threads sleep.
#pragma once
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "emulator/gpu_model.h"

namespace transom::emulator {

// One event of a wait, as the ioctl lays it out.
struct AwaitedEvent {
  struct MemoryFault {
    u32 not_present, read_only, no_execute, imprecise;
    u64 address;
    u32 gpu_id, error_type;
  };
  union {
    MemoryFault fault;
    u64 last_age;
  };
  u64 extension;
  u32 id;
  u32 padding;
};

class Events {
 public:
  enum Type : u32 { kSignal = 0, kDebug = 5, kMemory = 8 };
  enum class WaitResult : u32 { kComplete, kTimeout, kFailed };

  // A signal event's id is also its slot in the mailbox page. Nothing if there are too many.
  std::optional<u32> create(u32 type, bool auto_reset);
  bool destroy(u32 id);
  bool set(u32 id);
  bool reset(u32 id);
  // A kernel's interrupt, which need carry only the low byte of the event's id.
  void interrupt(u32 partial_id);
  WaitResult wait(std::span<AwaitedEvent> awaited, bool all, u32 milliseconds);

  // ROCr stops listening after the first.
  void report_memory_fault(u32 gpu_id, u64 address, bool read_only);

 private:
  struct Waiter {
    std::span<AwaitedEvent> awaited;
    std::vector<bool> fired;
    bool failed = false;
    std::condition_variable wake;
  };
  struct Event {
    u32 type;
    bool auto_reset;
    bool signalled = false;
    u64 age = 1;
    AwaitedEvent::MemoryFault fault{};
  };

  void fire(u32 id, Event& event);

  std::mutex mutex_;
  std::map<u32, Event> events_;
  std::vector<Waiter*> waiters_;
  std::vector<u32> free_slots_;
  u32 next_slot_ = 1;
  u32 next_other_id_ = 1U << 30;
};

}  // namespace transom::emulator
