#include "core/stream/stream.h"

#include <utility>

#include "core/base/host_threads.h"
#include "core/stream/context.h"
#include "core/stream/hooks.h"

namespace transom::core {
namespace {

void require_stream_attribute(CUlaunchAttributeID id) {
  require(std::ranges::count(kStreamAttributes, id) != 0, "streams do not have this attribute");
}

}  // namespace

Stream::Stream(std::shared_ptr<Context> context, unsigned flags, int priority)
    : ContextObject(std::move(context)),
      flags(flags),
      priority(std::clamp(priority, kGreatestPriority, kLeastPriority)),
      sticky_error_(this->context->sticky_error) {}

void Stream::on_retire() {
  hooks.on_stream_retired(*this);
  is_retired = true;
}

void Stream::submit(Step step) {
  const std::lock_guard lock(mutex_);
  if (!held_.empty() || !step()) hold(std::move(step));
}

void Stream::hold(Step step) {
  held_.push_back(std::move(step));
  if (is_watched_) return;
  poll_in_background([self = shared_from_this()] {
    if (self->advance()) return false;
    const std::lock_guard lock(self->mutex_);
    self->is_watched_ = !self->held_.empty();
    return !self->is_watched_;
  });
  is_watched_ = true;
}

bool Stream::advance() {
  const std::lock_guard lock(mutex_);
  for (; !held_.empty(); held_.pop_front()) {
    try {
      if (!held_.front()()) return true;
    } catch (const std::exception& error) {
      sticky_error_->set(error);
    }
  }
  return false;
}

// A stream with unfinished work stays in its queue, which keeps its order. An idle one leaves a queue that
// others have taken up. The cooperative queue is for cooperative grids alone. Returns false if the stream
// must wait for a queue.
bool Stream::choose_queue(bool is_cooperative) {
  using enum hsa::QueueKind;
  const auto suits = [&](const Position& at) {
    return at.queue && (at.queue->kind == kCooperative) == is_cooperative;
  };
  const auto is_last = [](const Position& at) { return at.queue->submitted() == at.sequence; };
  if (suits(position_) && (is_cooperative || is_last(position_) || !position_.is_reached())) return true;

  Position next = last_left_;
  if (!suits(next) || !is_last(next)) {
    const auto now = std::chrono::steady_clock::now();
    const auto ordinary = priority < kLeastPriority ? kHighPriority : kNormal;
    next = {context->queues.least_busy(is_cooperative ? kCooperative : ordinary,
                                       now - queueless_since_.value_or(now))};
    if (!next.queue) {
      queueless_since_ = queueless_since_.value_or(now);
      return false;
    }
  }
  queueless_since_.reset();
  last_left_ = follow(std::exchange(position_, next), nullptr);
  return true;
}

// Makes the stream's queue wait for a position. Returns the end of what that added to the position's queue.
Position Stream::follow(const Position& position, std::shared_ptr<const hsa::Signal> signal) {
  Position end = position;
  if (position.is_reached()) return end;
  if (position.queue == position_.queue) {
    position_.sequence = std::max(position_.sequence, position.sequence);
    return end;
  }
  if (!signal) {
    signal = std::make_shared<hsa::Signal>(1);
    end.sequence = position.queue->raise(signal);
  }
  position_.sequence = position_.queue->wait_for(std::move(signal));
  return end;
}

void Stream::count_step() {
  ++steps;
  context->streams.note_step(*this);
}

bool Stream::dispatch_now(std::span<const Dispatch> dispatches) {
  if (!choose_queue(dispatches.front().is_cooperative)) return false;
  position_.sequence = position_.queue->dispatch(dispatches);
  return true;
}

void Stream::dispatch(std::span<const Dispatch> dispatches) {
  const std::lock_guard lock(mutex_);
  count_step();
  if (held_.empty() && dispatch_now(dispatches)) return;
  for (const Dispatch& dispatch : dispatches) {
    hold([this, held = dispatch,
          arguments = std::vector(dispatch.arguments.begin(), dispatch.arguments.end())]() mutable {
      held.arguments = arguments;
      return dispatch_now({&held, 1});
    });
  }
}

void Stream::wait_for(MarkerPointer marker) {
  if (marker->is_reached()) return;
  submit([this, marker = std::move(marker)] {
    if (sticky_error_->code() != 0 || marker->sticky_error->code() != 0) return true;
    // Another context may fail and never raise its signal, so no queue of ours waits for it.
    if (marker->sticky_error != sticky_error_) return marker->is_reached();
    if (!marker->is_placed()) return false;
    if (marker->is_reached()) return true;
    if (!choose_queue()) return false;
    follow(marker->position(), marker->signal);
    return true;
  });
  count_step();
}

void Stream::call_on_host(std::function<void(int error)> function) {
  enum class State { kWaiting, kRunning, kDone };
  submit([this, function = std::move(function), state = std::make_shared<std::atomic<State>>()]() mutable {
    if (*state == State::kWaiting && (sticky_error_->code() != 0 || position_.is_reached())) {
      *state = State::kRunning;
      run_in_background([self = shared_from_this(), function = std::move(function), state] {
        self->context->services.print_messages();
        function(self->sticky_error_->code());
        *state = State::kDone;
        self->advance();
      });
    }
    return *state == State::kDone;
  });
  count_step();
}

void Stream::wait_on_host(std::function<bool()> condition) {
  submit([this, condition = std::move(condition)] {
    return sticky_error_->code() != 0 || (position_.is_reached() && condition());
  });
  count_step();
}

MarkerPointer Stream::mark() {
  auto marker = std::make_shared<Marker>(sticky_error_, nullptr);
  submit([this, marker] {
    marker->place(position_);
    return true;
  });
  return marker;
}

MarkerPointer Stream::mark_with_signal() {
  auto marker = std::make_shared<Marker>(sticky_error_, std::make_shared<hsa::Signal>(1));
  submit([this, marker] {
    if (!choose_queue()) return false;
    position_.sequence = position_.queue->raise(marker->signal);
    marker->place(position_);
    return true;
  });
  count_step();
  return marker;
}

bool Stream::is_idle() {
  const std::lock_guard lock(mutex_);
  return held_.empty() && position_.is_reached();
}

void Stream::synchronize() { context->wait_for(*mark()); }

std::shared_ptr<const hsa::Memory> Stream::scratch(Scratch use, size_t bytes,
                                                   const std::function<hsa::Memory(size_t)>& make) {
  const std::lock_guard lock(mutex_);
  auto& memory = scratch_.at(static_cast<size_t>(use));
  if (!memory || memory->size() < bytes) memory = std::make_shared<hsa::Memory>(make(bytes));
  return memory;
}

CUlaunchAttributeValue Stream::attribute(CUlaunchAttributeID id) {
  require_stream_attribute(id);
  const std::lock_guard lock(mutex_);
  CUlaunchAttributeValue value{};
  const auto found = std::ranges::find(attributes_, id, &CUlaunchAttribute::id);
  if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY) {
    value.priority = priority;
  } else if (found != attributes_.end()) {
    value = found->value;
  } else if (id == CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY) {
    value.syncPolicy = CU_SYNC_POLICY_AUTO;
  }
  return value;
}

void Stream::set_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
  require_stream_attribute(id);
  const std::lock_guard lock(mutex_);
  if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
    priority = std::clamp(value.priority, kGreatestPriority, kLeastPriority);
  std::erase_if(attributes_, [&](const CUlaunchAttribute& kept) { return kept.id == id; });
  attributes_.push_back({.id = id, .value = value});
}

void keep_until(const MarkerPointer& marker, Resource resource) {
  const auto is_over = [marker] { return marker->is_reached() || marker->sticky_error->code() != 0; };
  if (!is_over()) poll_in_background([is_over, resource = std::move(resource)] { return is_over(); });
}

}  // namespace transom::core
