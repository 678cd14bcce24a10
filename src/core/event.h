#pragma once
#include "core/handles.h"
#include "core/marker.h"

namespace transom::core {

class Event : public ContextObject {
 public:
  using Handle = CUevent;
  static constexpr const char* kNoun = "event";

  Event(std::shared_ptr<Context> context, unsigned flags);

  // Null until it has been recorded.
  MarkerPointer marker() const;
  void set_marker(MarkerPointer marker);

  bool is_complete() const;
  void synchronize() const;
  float milliseconds_since(const Event& start) const;

  const unsigned flags;

 private:
  uint64_t ticks() const;

  mutable std::mutex mutex_;
  MarkerPointer marker_;
  // ROCr's conversion between clocks drifts, and one recording must keep one time.
  mutable std::optional<uint64_t> ticks_;
};

}  // namespace transom::core
