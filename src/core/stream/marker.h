#pragma once
#include "core/stream/hardware_queue.h"

namespace transom::core {

class Stream;

// A point in a stream. It has no position while the work before it is still held on the host.
class Marker {
 public:
  Marker(std::shared_ptr<StickyError> sticky_error, std::shared_ptr<const hsa::Signal> signal)
      : sticky_error(std::move(sticky_error)), signal(std::move(signal)) {}

  void place(const Position& position) {
    position_ = position;
    is_placed_ = true;
  }

  bool is_placed() const { return is_placed_; }
  const Position& position() const { return position_; }
  bool is_reached() const { return is_placed_ && position_.is_reached(); }
  // The same, for a caller who waits for it.
  bool poll() const { return is_placed_ && position_.poll(); }
  // The work before it will do no more, whether it has finished or failed.
  bool is_over() const { return is_reached() || sticky_error->code() != 0; }

  const std::shared_ptr<StickyError> sticky_error;
  // An event's marker has a packet of its own, which raises this signal and stamps it with the time.
  const std::shared_ptr<const hsa::Signal> signal;
  uint64_t steps = 0;             // Those that its stream had been given, which order its markers.
  std::weak_ptr<Stream> held_in;  // Set if it had to wait for its position.

 private:
  Position position_;
  std::atomic<bool> is_placed_ = false;
};

using MarkerPointer = std::shared_ptr<const Marker>;

}  // namespace transom::core
