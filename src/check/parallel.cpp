#include "check/parallel.h"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <thread>

#include "support/files.h"
#include "support/host.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::check {
namespace {

using namespace std::chrono_literals;

class Progress {
 public:
  Progress(std::string_view activity, size_t total) : activity_(activity), total_(total) { show(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (has_bar_) std::fputs("\r\x1b[K", stderr);
  }

  void advance() {
    const std::lock_guard lock(mutex_);
    ++done_;
    if (done_ == total_ || Clock::now() - shown_ >= (has_bar_ ? 100ms : 10s)) show();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr size_t kWidth = 30;

  void show() {
    shown_ = Clock::now();
    if (has_bar_) {
      const std::string filled(kWidth * done_ / total_, '#');
      std::fputs(text("\r{} [{:-<{}}] {}/{}", activity_, filled, kWidth, done_, total_).c_str(), stderr);
    } else if (done_ != 0 && done_ != total_) {
      log::warning(text("{}: {}/{}", activity_, done_, total_));
    }
  }

  std::string_view activity_;
  size_t total_;
  size_t done_ = 0;
  // At a more talkative level, messages would tear the bar.
  bool has_bar_ =
      isatty(STDERR_FILENO) != 0 && log::enabled(log::Level::kWarning) && !log::enabled(log::Level::kInfo);
  Clock::time_point shown_;
  std::mutex mutex_;
};

}  // namespace

void run_in_parallel(std::string_view activity, size_t count, unsigned jobs,
                     const std::function<void(size_t)>& task) {
  if (count == 0) return;
  Progress progress(activity, count);
  std::atomic<size_t> next = 0;
  std::atomic_flag has_failed;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (size_t index = next++; index < count && !has_failed.test(); index = next++) {
        task(index);
        progress.advance();
      }
    } catch (...) {
      if (!has_failed.test_and_set()) failure = std::current_exception();
    }
  };
  std::vector<std::jthread> others(std::clamp<size_t>(jobs == 0 ? usable_cpus() : jobs, 1, count) - 1);
  for (std::jthread& thread : others) thread = std::jthread(work);
  work();
  others.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace transom::check
