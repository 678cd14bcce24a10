#include "core/base/host_threads.h"

#include <sys/resource.h>

#include <condition_variable>
#include <deque>
#include <list>
#include <utility>

#include "core/base/backoff.h"
#include "core/base/phase.h"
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

 private:
  void run() {
    std::list<std::function<bool()>> attempts;
    for (Backoff backoff; is_running();) {
      if (attempts.remove_if([](const auto& attempt) { return attempt(); }) != 0) backoff = {};
      std::unique_lock lock(mutex_);
      const auto has_news = [&] { return !added_.empty(); };
      if (attempts.empty()) {
        wake_.wait(lock, has_news);
      } else {
        wake_.wait_for(lock, backoff.next_sleep(), has_news);
      }
      if (has_news()) backoff = {};
      attempts.splice(attempts.end(), added_);
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::list<std::function<bool()>> added_;
};

class Workers {
 public:
  void add(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    if (tasks_.size() >= idle_ && threads_ < kMaxThreads) {
      start_thread("transom-host", [this] { run(); });
      ++threads_;
      ++idle_;
    }
    tasks_.push_back(std::move(task));
    wake_.notify_one();
  }

 private:
  static constexpr size_t kMaxThreads = 4096;
  static constexpr auto kLongestIdle = std::chrono::seconds(5);

  void run() {
    runs_tasks = true;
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

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  size_t threads_ = 0;
  size_t idle_ = 0;
};

}  // namespace

void poll_in_background(std::function<bool()> attempt) { immortal<Poller>().add(std::move(attempt)); }

void run_in_background(std::function<void()> task) { immortal<Workers>().add(std::move(task)); }

void run_at_leisure(std::function<void()> task) {
  struct Turn : std::mutex {};
  start_thread("transom-leisure", [task = std::move(task)] {
    constexpr int kNiceness = 10;
    setpriority(PRIO_PROCESS, 0, kNiceness);  // On Linux, of this thread and the processes that it starts.
    const std::lock_guard lock(immortal<Turn>());
    if (is_running()) task();
  });
}

bool is_background_thread() { return runs_tasks; }

}  // namespace transom::core
