#include "core/stream/event.h"

#include "core/base/backoff.h"
#include "core/stream/context.h"

namespace transom::core {

Event::Event(const std::shared_ptr<Context>& context, unsigned flags)
    : ContextObject(context->home().shared_from_this()),
      flags(flags),
      shared((flags & CU_EVENT_INTERPROCESS) != 0 ? std::make_shared<SharedEvent>() : nullptr) {
  require_flags(flags, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS);
  require((flags & CU_EVENT_INTERPROCESS) == 0 || (flags & CU_EVENT_DISABLE_TIMING) != 0,
          "an interprocess event must have timing disabled");
}

Event::Event(const std::shared_ptr<Context>& context, const CUipcEventHandle& handle)
    : ContextObject(context->home().shared_from_this()),
      flags(CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING),
      shared(std::make_shared<SharedEvent>(handle)) {}

MarkerPointer Event::marker() const {
  const std::lock_guard lock(mutex_);
  return marker_;
}

void Event::record(Stream& stream) {
  if (shared) shared->record(stream);
  auto recorded = stream.mark_with_signal();
  const std::lock_guard lock(mutex_);
  marker_ = std::move(recorded);
  capture_point_.reset();
  ticks_.reset();
}

void Event::hold(Stream& stream) const {
  if (shared) return stream.wait_on_host(shared->latest_record());
  if (auto recorded = marker()) stream.wait_for(std::move(recorded));
}

std::shared_ptr<const CapturePoint> Event::capture_point() const {
  const std::lock_guard lock(mutex_);
  return capture_point_;
}

void Event::set_capture_point(std::shared_ptr<const CapturePoint> point) {
  const std::lock_guard lock(mutex_);
  capture_point_ = std::move(point);
}

bool Event::is_complete() const {
  context->check();
  if (shared) return shared->latest_record()();
  const auto recorded = marker();
  return !recorded || recorded->is_reached();
}

void Event::synchronize() const {
  if (shared) wait_until(shared->latest_record());
  context->check();
  if (const auto recorded = marker())
    context->wait_for(*recorded, (flags & CU_EVENT_BLOCKING_SYNC) != 0 ? Waiting::kSleep : Waiting::kAuto);
}

uint64_t Event::ticks() const {
  const std::lock_guard lock(mutex_);
  if (!marker_->is_reached()) fail(CUDA_ERROR_NOT_READY);
  if (!ticks_) ticks_ = marker_->signal->times(context->device.gpu).end;
  return *ticks_;
}

float Event::milliseconds_since(const Event& start) const {
  context->check();
  require(start.context == context, "the events belong to different contexts", CUDA_ERROR_INVALID_HANDLE);
  require(((flags | start.flags) & CU_EVENT_DISABLE_TIMING) == 0, "an event has timing disabled",
          CUDA_ERROR_INVALID_HANDLE);
  require(marker() && start.marker(), "an event has not been recorded", CUDA_ERROR_INVALID_HANDLE);
  const auto elapsed = static_cast<int64_t>(ticks() - start.ticks());
  return static_cast<float>(1e3 * elapsed / hsa::system().ticks_per_second);
}

}  // namespace transom::core
