#include "core/stream/launch_watcher.h"

#include "core/base/backoff.h"
#include "core/base/host_threads.h"
#include "core/base/phase.h"
#include "core/stream/context.h"

namespace transom::core {

Resource LaunchWatcher::watch(Stream& stream, std::function<void()> serve) {
  const std::lock_guard lock(mutex_);
  if (!is_watching_) {
    run_in_background([this, serve = std::move(serve)] {
      for (const Backoff backoff; is_running() && is_still_needed();
           std::this_thread::sleep_for(backoff.next_sleep()))
        serve();
    });
  }
  is_watching_ = true;
  ++launches_;
  return {this, [this, &stream](const void*) {
            MarkerPointer end = stream.mark();
            const std::lock_guard ending(mutex_);
            ends_.push_back(std::move(end));
            --launches_;
          }};
}

bool LaunchWatcher::is_still_needed() {
  const auto running = hold_off_exit();
  const std::lock_guard lock(mutex_);
  while (!ends_.empty() && ends_.front()->is_over()) ends_.pop_front();
  return is_watching_ = launches_ != 0 || !ends_.empty();
}

}  // namespace transom::core
