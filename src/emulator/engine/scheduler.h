// The threads that run every GPU's queues. They take turns among all resident workgroups, so that one
// that spins cannot stop another.
#pragma once
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "emulator/engine/queue.h"
#include "emulator/engine/sdma_queue.h"

namespace transom::emulator {

class Scheduler {
 public:
  void add_queue(u32 id, std::unique_ptr<Queue> queue);
  void add_queue(u32 id, std::unique_ptr<SdmaQueue> queue);
  bool update_queue(u32 id, bool suspended, u32 priority);
  bool confine_queue(u32 id, u32 unit_mask);
  // Aborts its kernels, and returns when none of them is running.
  bool remove_queue(u32 id);

  // Says that the application is about to wait, and so has probably rung a doorbell.
  void expect_work();

 private:
  using Tlbs = std::array<Tlb, kMaxGpus>;

  void start_threads();
  void notice_queue();
  [[noreturn]] void work();
  bool advance_queues(Tlbs& tlbs);
  void admit_workgroup();
  bool admit_from(Queue& queue);
  void run_turn(std::unique_lock<std::mutex>& lock, Tlbs& tlbs, Turn& turn);
  void release(std::unique_ptr<Workgroup> group);
  void idle(std::unique_lock<std::mutex>& lock, u64 idle_nanoseconds);

  std::mutex mutex_;
  std::condition_variable work_to_share_;
  std::condition_variable doorbell_likely_;
  std::condition_variable group_released_;
  std::map<u32, std::unique_ptr<Queue>> queues_;
  std::map<u32, std::unique_ptr<SdmaQueue>> sdma_queues_;
  u32 last_admitted_queue_ = 0;
  std::deque<std::unique_ptr<Workgroup>> runnable_;
  std::vector<std::unique_ptr<Workgroup>> evicted_;
  std::vector<std::unique_ptr<Workgroup>> spare_;
  unsigned threads_ = 0;
  unsigned awake_threads_ = 0;
  u64 sleeping_turns_ = 0;  // In a row.
  u64 idle_since_ = 0;      // Zero while there is work.
};

}  // namespace transom::emulator
