#include "core/stream/engine_work.h"

#include "core/base/backoff.h"
#include "support/lifetime.h"

namespace transom::core {

void EngineBacklog::add(SignalPointer done, SignalPointer after, Resource resource) {
  release_finished();
  const std::lock_guard lock(mutex_);
  entries_.push_back({std::move(done), std::move(after), std::move(resource)});
}

void EngineBacklog::release_finished() {
  const std::lock_guard lock(mutex_);
  while (!entries_.empty() && entries_.front().done->load() == 0) entries_.pop_front();
}

void EngineBacklog::drain() {
  const std::lock_guard lock(mutex_);
  for (; !entries_.empty(); entries_.pop_front()) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
    const auto is_done = [&] { return entries_.front().done->load() == 0; };
    wait_until([&] { return is_done() || std::chrono::steady_clock::now() > deadline; });
    if (!is_done()) break;
  }
  struct Abandoned : std::vector<std::deque<Entry>> {
    std::mutex mutex;
  };
  const std::lock_guard abandoned_lock(immortal<Abandoned>().mutex);
  if (!entries_.empty()) immortal<Abandoned>().push_back(std::exchange(entries_, {}));
}

}  // namespace transom::core
