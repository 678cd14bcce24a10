#pragma once
#include <algorithm>
#include <chrono>
#include <thread>

namespace transom::core {

// CUDA's scheduling policies. The first yields for a moment, and then sleeps.
enum class Waiting { kAuto, kSpin, kYield, kSleep };

// Paces a polling loop. Sleeping for a fraction of the time waited so far bounds both the added latency
// and the CPU that a long wait takes.
class Backoff {
 public:
  std::chrono::nanoseconds next_sleep() const {
    return std::min<std::chrono::nanoseconds>(waited() / 16, std::chrono::milliseconds(1));
  }

  void pause(Waiting waiting = Waiting::kAuto) const {
    if (waiting == Waiting::kSpin) {
      __builtin_ia32_pause();
    } else if (waiting == Waiting::kYield ||
               (waiting == Waiting::kAuto && waited() < std::chrono::microseconds(200))) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::max(next_sleep(), std::chrono::nanoseconds(1000)));
    }
  }

 private:
  std::chrono::nanoseconds waited() const { return std::chrono::steady_clock::now() - start_; }

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

template <class Condition>
void wait_until(const Condition& condition, Waiting waiting = Waiting::kAuto) {
  if (condition()) return;
  for (const Backoff backoff; !condition();) backoff.pause(waiting);
}

}  // namespace transom::core
