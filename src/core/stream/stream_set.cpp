#include "core/stream/stream_set.h"

#include <map>

#include "core/stream/context.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

// A thread's default streams end with it.
struct ThreadStreams {
  std::map<uint64_t, std::weak_ptr<Stream>> by_context_serial;

  ~ThreadStreams() {
    for (const auto& [serial, weak] : by_context_serial) {
      if (const auto stream = weak.lock()) stream->is_retired = true;
    }
  }
};

}  // namespace

void StreamSet::open(const std::shared_ptr<Context>& context) {
  const std::lock_guard lock(mutex_);
  legacy_ = std::make_shared<Stream>(context, 0, kLeastPriority);
  weak_legacy_ = legacy_;
  legacy_identity_ = legacy_.get();
}

void StreamSet::close() {
  const std::lock_guard lock(mutex_);
  legacy_.reset();
  others_.clear();
}

std::shared_ptr<Stream> StreamSet::legacy() {
  auto stream = weak_legacy_.lock();
  require(stream != nullptr, "the context has been destroyed", CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return stream;
}

std::shared_ptr<Stream> StreamSet::create(unsigned flags, int priority) {
  auto stream = std::make_shared<Stream>(legacy()->context, flags, priority);
  const std::lock_guard lock(mutex_);
  if (others_.size() >= size_at_next_sweep_) {
    std::erase_if(others_, [](const auto& other) { return other->is_retired && other->is_idle(); });
    size_at_next_sweep_ = 2 * others_.size();
  }
  require(legacy_ != nullptr, "the context has been destroyed", CUDA_ERROR_CONTEXT_IS_DESTROYED);
  for (const auto& hold : holds_) stream->wait_for(hold);
  others_.push_back(stream);
  return stream;
}

std::shared_ptr<Stream> StreamSet::create_internal(int priority) {
  const auto stream = create(CU_STREAM_NON_BLOCKING, priority);
  return {stream.get(), [stream](Stream*) { stream->is_retired = true; }};
}

std::shared_ptr<Stream> StreamSet::per_thread() {
  auto& streams = thread_state<ThreadStreams>().by_context_serial;
  const uint64_t serial = legacy()->context->serial;
  if (auto stream = streams[serial].lock()) return stream;
  std::erase_if(streams, [](const auto& entry) { return entry.second.expired(); });
  auto stream = create(0, kLeastPriority);
  streams[serial] = stream;
  return stream;
}

void StreamSet::order(Stream& stream) {
  if (!stream.is_blocking()) return;
  const auto catch_up = [](Stream& follower, Stream& leader, std::atomic<uint64_t>& steps_seen) {
    const uint64_t steps = leader.steps;
    if (steps == steps_seen) return;
    follower.wait_for(leader.mark());
    steps_seen = steps;
  };
  if (is_legacy(stream)) {
    if (legacy_state_ == Legacy::kUpToDate) return;
    const std::lock_guard lock(mutex_);
    Legacy state = legacy_state_ = Legacy::kCatchingUp;
    for (const auto& other : others_) {
      if (other->is_blocking()) catch_up(stream, *other, other->steps_seen_by_legacy);
    }
    legacy_state_.compare_exchange_strong(state, Legacy::kUpToDate);
  } else {
    catch_up(stream, *legacy(), stream.legacy_steps_seen);
  }
}

void StreamSet::note_step(const Stream& stream) {
  // Reading first leaves the cache line shared among the threads that launch.
  if (stream.is_blocking() && !is_legacy(stream) && legacy_state_ != Legacy::kBehind)
    legacy_state_ = Legacy::kBehind;
}

void StreamSet::hold_all_until(const MarkerPointer& marker) {
  legacy()->wait_for(marker);
  const std::lock_guard lock(mutex_);
  for (const auto& other : others_) other->wait_for(marker);
  std::erase_if(holds_, [](const auto& hold) { return hold->is_reached(); });
  holds_.push_back(marker);
}

std::vector<std::shared_ptr<Stream>> StreamSet::all() {
  const std::lock_guard lock(mutex_);
  auto streams = others_;
  if (legacy_) streams.push_back(legacy_);
  return streams;
}

}  // namespace transom::core
