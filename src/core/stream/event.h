#pragma once
#include "core/stream/shared_event.h"

namespace transom::core {

struct CapturePoint;

class Event : public ContextObject {
 public:
  using Handle = CUevent;
  static constexpr const char* kNoun = "event";

  Event(const std::shared_ptr<Context>& context, unsigned flags);
  // Opens another process's event.
  Event(const std::shared_ptr<Context>& context, const CUipcEventHandle& handle);

  void record(Stream& stream);
  // Makes the stream wait for the latest record.
  void hold(Stream& stream) const;
  // Null until it has been recorded.
  MarkerPointer marker() const;

  // Null unless its latest record was in a capturing stream.
  std::shared_ptr<const CapturePoint> capture_point() const;
  void set_capture_point(std::shared_ptr<const CapturePoint> point);

  bool is_complete() const;
  void synchronize() const;
  float milliseconds_since(const Event& start) const;

  const unsigned flags;
  const std::shared_ptr<SharedEvent> shared;  // Null unless it is interprocess.

 private:
  uint64_t ticks() const;

  mutable std::mutex mutex_;
  MarkerPointer marker_;
  std::shared_ptr<const CapturePoint> capture_point_;
  // ROCr's conversion between clocks drifts, and one recording must keep one time.
  mutable std::optional<uint64_t> ticks_;
};

}  // namespace transom::core
