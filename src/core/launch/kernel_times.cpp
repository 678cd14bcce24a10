#include "core/launch/kernel_times.h"

#include <list>

#include "core/stream/context.h"
#include "support/lifetime.h"
#include "support/recording.h"

namespace transom::core {
namespace {

using recording::Clock;

struct TimedKernel {
  std::string name;
  const hsa::Gpu& gpu;
  MarkerPointer start;
  MarkerPointer end;
};

struct Unfinished {
  std::mutex mutex;
  std::map<uint64_t, std::list<TimedKernel>> by_stream;
};

Clock::time_point time_of(const Marker& marker, const hsa::Gpu& gpu) {
  static const auto origin = std::pair(Clock::now(), hsa::ticks_now());
  const auto ticks = static_cast<int64_t>(marker.signal->completion_time(gpu) - origin.second);
  return origin.first + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(
                            double(ticks) / double(hsa::system().ticks_per_second)));
}

// Returns false if it is still running. One that failed has no end, and is shown where we noticed.
bool record_if_over(const TimedKernel& kernel, uint64_t stream) {
  const bool has_ended = kernel.end->is_reached();
  if (!has_ended && kernel.end->sticky_error->code() == 0) return false;
  constexpr uint64_t kFirstStreamTrack = 1 << 30;  // Above every thread's id.
  const Clock::time_point now = Clock::now();
  recording::add(recording::Kind::kKernel, kernel.name, has_ended ? time_of(*kernel.start, kernel.gpu) : now,
                 has_ended ? time_of(*kernel.end, kernel.gpu) : now,
                 kFirstStreamTrack + stream % kFirstStreamTrack);
  return true;
}

}  // namespace

void record_kernel(Stream& stream, const std::string& name, const std::function<void()>& dispatch) {
  if (!recording::is_tracing()) {
    dispatch();
    return recording::add(recording::Kind::kKernel, name, {}, {});
  }
  record_finished_kernels();
  MarkerPointer start = stream.mark_with_signal();
  dispatch();
  MarkerPointer end = stream.mark_with_signal();
  auto& unfinished = immortal<Unfinished>();
  const std::lock_guard lock(unfinished.mutex);
  unfinished.by_stream[stream.id()].emplace_back(name, stream.context->device.gpu, std::move(start),
                                                 std::move(end));
}

void record_finished_kernels() {
  auto& unfinished = immortal<Unfinished>();
  const std::lock_guard lock(unfinished.mutex);
  for (auto& [stream, kernels] : unfinished.by_stream) {
    while (!kernels.empty() && record_if_over(kernels.front(), stream)) kernels.pop_front();
  }
  std::erase_if(unfinished.by_stream, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace transom::core
