#pragma once
#include <deque>
#include <functional>
#include <mutex>

#include "core/stream/marker.h"

namespace transom::core {

// Serves kernels that may wait for the host, on a thread that lasts while any of them may be running.
class LaunchWatcher {
 public:
  // Keeps calling `serve`, from now until the stream has passed the point where the result ends. `serve` must
  // keep this object alive.
  Resource watch(Stream& stream, std::function<void()> serve);

 private:
  bool is_still_needed();

  std::mutex mutex_;
  bool is_watching_ = false;
  unsigned launches_ = 0;  // That have no marker yet.
  std::deque<MarkerPointer> ends_;
};

}  // namespace transom::core
