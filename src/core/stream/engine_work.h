// Copies and migrations, which ROCr runs outside the hardware queues.
#pragma once
#include <functional>

#include "core/stream/hardware_queue.h"

namespace transom::core {

using EmitDispatch = std::function<void(const Dispatch&)>;

struct EngineWork {
  // Has it begin once `after`, if given, is zero, and bring `done` from 1 to 0. False if the engines refuse.
  std::function<bool(const hsa::Signal* after, const hsa::Signal& done)> start;
  // The same work as kernels, for when they refuse.
  std::function<void(const EmitDispatch&)> as_kernels;
  // Behind a kernel, a kernel does it sooner than an engine could be started.
  bool is_small = false;
  Resource resource;
};

// Keeps what a context's engine work uses until it is done.
class EngineBacklog {
 public:
  using SignalPointer = std::shared_ptr<const hsa::Signal>;

  void add(SignalPointer done, SignalPointer after, Resource resource);
  void release_finished();
  // An engine cannot be aborted. If it does not finish soon, as after a fault, what it uses is never freed.
  void drain();

 private:
  struct Entry {
    SignalPointer done, after;
    Resource resource;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace transom::core
