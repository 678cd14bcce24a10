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
  if (!is_watched_) watch();
  is_watched_ = true;
}

// Any progress starts a new watch, which is polled often at first.
void Stream::watch() {
  poll_in_background([self = shared_from_this(), seen = released_steps_] {
    self->advance();
    const std::lock_guard lock(self->mutex_);
    if (!self->held_.empty() && self->released_steps_ == seen) return false;
    self->is_watched_ = !self->held_.empty();
    if (self->is_watched_) self->watch();
    return true;
  });
}

bool Stream::advance() {
  const std::lock_guard lock(mutex_);
  for (; !held_.empty(); held_.pop_front(), ++released_steps_) {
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
  ends_in_wait_ = true;
  if (position.signal) signal = position.signal;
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
  ends_in_wait_ = false;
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

void Stream::offload(EngineWork work) {
  submit([this, work = std::move(work)] {
    if (sticky_error_->code() != 0) return true;
    if (!position_.queue || position_.is_reached()) {
      auto done = std::make_shared<const hsa::Signal>(1);
      const auto after = position_.is_reached() ? nullptr : position_.signal;
      if (work.start(after.get(), *done)) {
        context->engine_backlog.add(done, after, work.resource);
        if (position_.queue) last_left_ = position_;
        position_ = {.signal = std::move(done)};
        return true;
      }
    } else if (!work.is_small || ends_in_wait_) {
      position_.poll();
      return false;
    }
    if (!choose_queue()) return false;
    work.as_kernels([&](Dispatch one) {
      one.is_published = true;
      position_.sequence = position_.queue->dispatch({&one, 1});
    });
    ends_in_wait_ = false;
    return true;
  });
  count_step();
}

void Stream::wait_for(MarkerPointer marker) {
  if (marker->is_reached()) return;
  submit([this, marker = std::move(marker)] {
    if (sticky_error_->code() != 0 || marker->sticky_error->code() != 0) return true;
    // Another context may fail and never raise its signal, so no queue of ours waits for it.
    if (marker->sticky_error != sticky_error_) return marker->poll();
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
    if (*state == State::kWaiting && (sticky_error_->code() != 0 || position_.poll())) {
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
    return sticky_error_->code() != 0 || (position_.poll() && condition());
  });
  count_step();
}

MarkerPointer Stream::place(std::shared_ptr<const hsa::Signal> signal) {
  auto marker = std::make_shared<Marker>(sticky_error_, std::move(signal));
  const auto step = [this, marker] {
    if (marker->signal) {
      if (!choose_queue()) return false;
      position_.sequence = position_.queue->raise(marker->signal);
    }
    marker->place(position_);
    return true;
  };
  const std::lock_guard lock(mutex_);
  marker->steps = steps;
  if (held_.empty() && step()) return marker;
  marker->held_in = weak_from_this();
  hold(step);
  return marker;
}

MarkerPointer Stream::mark() { return place(nullptr); }

MarkerPointer Stream::mark_with_signal() {
  auto marker = place(std::make_shared<hsa::Signal>(1));
  count_step();
  return marker;
}

bool Stream::is_idle() {
  const std::lock_guard lock(mutex_);
  return held_.empty() && position_.poll();
}

void Stream::synchronize() {
  const auto policy = attribute(CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY).syncPolicy;
  context->wait_for(*mark(), policy == CU_SYNC_POLICY_SPIN            ? Waiting::kSpin
                             : policy == CU_SYNC_POLICY_YIELD         ? Waiting::kYield
                             : policy == CU_SYNC_POLICY_BLOCKING_SYNC ? Waiting::kSleep
                                                                      : Waiting::kAuto);
}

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
  if (!marker->is_over())
    poll_in_background([marker, resource = std::move(resource)] { return marker->is_over(); });
}

}  // namespace transom::core
