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
  std::shared_ptr<const hsa::Signal> timer;
  std::shared_ptr<StickyError> sticky_error;
};

struct Unfinished {
  std::mutex mutex;
  std::map<uint64_t, std::list<TimedKernel>> by_stream;
};

Clock::time_point time_of(uint64_t timestamp) {
  static const auto origin = std::pair(Clock::now(), hsa::ticks_now());
  const auto ticks = static_cast<int64_t>(timestamp - origin.second);
  return origin.first + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(
                            double(ticks) / double(hsa::system().ticks_per_second)));
}

// Returns false if it is still running. One that failed has no end, and is shown where we noticed.
bool record_if_over(const TimedKernel& kernel, uint64_t stream) {
  const bool has_ended = kernel.timer->load() == 0;
  if (!has_ended && kernel.sticky_error->code() == 0) return false;
  constexpr uint64_t kFirstStreamTrack = 1 << 30;  // Above every thread's id.
  Clock::time_point start = Clock::now();
  Clock::time_point end = start;
  if (has_ended) {
    const auto times = kernel.timer->times(kernel.gpu);
    start = time_of(times.start);
    end = time_of(times.end);
  }
  recording::add(recording::Kind::kKernel, kernel.name, start, end,
                 kFirstStreamTrack + stream % kFirstStreamTrack);
  return true;
}

}  // namespace

void record_kernel(Stream& stream, const std::string& name, Dispatch& dispatch) {
  if (!recording::is_tracing()) return recording::add(recording::Kind::kKernel, name, {}, {});
  record_finished_kernels();
  const auto timer = std::make_shared<hsa::Signal>(1);
  dispatch.timer = timer.get();
  dispatch.resource = std::make_shared<std::pair<Resource, Resource>>(dispatch.resource, timer);
  auto& unfinished = immortal<Unfinished>();
  const std::lock_guard lock(unfinished.mutex);
  unfinished.by_stream[stream.id()].emplace_back(name, stream.context->device.gpu, timer,
                                                 stream.context->sticky_error);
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
