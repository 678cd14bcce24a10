#include "core/base/host_threads.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <utility>

#include "core/base/backoff.h"
#include "core/base/phase.h"
#include "support/host.h"
#include "support/lifetime.h"
#include "support/threads.h"

namespace transom::core {
namespace {

constinit thread_local bool runs_tasks = false;

class Poller {
 public:
  Poller() {
    start_thread("transom-poller", [this] { run(); });
  }

  void add(std::function<bool()> attempt) {
    const std::lock_guard lock(mutex_);
    added_.push_back(std::move(attempt));
    wake_.notify_one();
  }

  void add_timer(std::chrono::nanoseconds delay, std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    timers_.emplace(Clock::now() + delay, std::move(task));
    wake_.notify_one();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void run() {
    prctl(PR_SET_TIMERSLACK, 1000);  // The default would add 50 us to every step that waits for the host.
    std::list<std::function<bool()>> attempts;
    for (Backoff backoff; is_running();) {
      if (attempts.remove_if([](const auto& attempt) { return attempt(); }) != 0) backoff = {};
      std::unique_lock lock(mutex_);
      auto wake_at = Clock::now() + (attempts.empty() ? std::chrono::hours(1) : backoff.next_sleep());
      if (!timers_.empty()) wake_at = std::min(wake_at, timers_.begin()->first);
      if (added_.empty()) wake_.wait_until(lock, wake_at);
      if (!added_.empty()) backoff = {};
      attempts.splice(attempts.end(), added_);
      if (timers_.empty() || timers_.begin()->first > Clock::now()) continue;
      const auto due = timers_.extract(timers_.begin());
      lock.unlock();
      due.mapped()();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::list<std::function<bool()>> added_;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
};

class Workers {
 public:
  Workers(const char* name, size_t max_threads, void (*prepare_thread)())
      : name_(name), max_threads_(max_threads), prepare_thread_(prepare_thread) {}

  void add(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    if (tasks_.size() >= idle_ && threads_ < max_threads_) {
      start_thread(name_, [this] { run(); });
      ++threads_;
      ++idle_;
    }
    tasks_.push_back(std::move(task));
    wake_.notify_one();
  }

 private:
  static constexpr auto kLongestIdle = std::chrono::seconds(5);

  void run() {
    prepare_thread_();
    std::unique_lock lock(mutex_);
    while (wake_.wait_for(lock, kLongestIdle, [&] { return !tasks_.empty(); }) && is_running()) {
      auto task = std::move(tasks_.front());
      tasks_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
      ++idle_;
    }
    --idle_;
    --threads_;
  }

  const char* const name_;
  const size_t max_threads_;
  void (*const prepare_thread_)();
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  size_t threads_ = 0;
  size_t idle_ = 0;
};

struct HostWorkers : Workers {
  HostWorkers() : Workers("transom-host", 4096, [] { runs_tasks = true; }) {}
};

// On Linux, the priority is that of one thread, and of the processes that it starts.
template <Leisure kKind>
struct LeisureWorkers : Workers {
  static constexpr int kNiceness = 10;
  LeisureWorkers()
      : Workers("transom-leisure", kKind == Leisure::kOnAllCores ? usable_cpus() : 1,
                [] { setpriority(PRIO_PROCESS, 0, kNiceness); }) {}
};

}  // namespace

void poll_in_background(std::function<bool()> attempt) { immortal<Poller>().add(std::move(attempt)); }

bool run_after(std::chrono::nanoseconds delay, std::function<void()> task) try {
  immortal<Poller>().add_timer(delay, std::move(task));
  return true;
} catch (const std::system_error&) {
  return false;
}

void run_in_background(std::function<void()> task) { immortal<HostWorkers>().add(std::move(task)); }

bool run_at_leisure(Leisure kind, std::function<void()> task) try {
  Workers& one = immortal<LeisureWorkers<Leisure::kOneAtATime>>();
  (kind == Leisure::kOnAllCores ? immortal<LeisureWorkers<Leisure::kOnAllCores>>() : one)
      .add(std::move(task));
  return true;
} catch (const std::system_error&) {
  return false;
}

bool is_background_thread() { return runs_tasks; }

}  // namespace transom::core
