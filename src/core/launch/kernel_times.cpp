#include "core/launch/kernel_times.h"

#include <list>

#include "core/base/phase.h"
#include "core/stream/context.h"
#include "support/lifetime.h"
#include "support/recording.h"

namespace transom::core {
namespace {

using recording::Clock;

struct TimedKernel {
  stubs::WatchedKernel seen;
  const stubs::KernelWatcher* watcher;
  const hsa::Gpu& gpu;
  std::shared_ptr<const hsa::Signal> timer;
  std::shared_ptr<StickyError> sticky_error;
};

std::atomic<const stubs::KernelWatcher*> current_watcher;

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
bool record_if_over(TimedKernel& kernel) {
  const bool has_ended = kernel.timer->load() == 0;
  if (!has_ended && kernel.sticky_error->code() == 0) return false;
  constexpr uint64_t kFirstStreamTrack = 1 << 30;  // Above every thread's id.
  stubs::WatchedKernel& seen = kernel.seen;
  seen.start = seen.end = Clock::now();
  if (has_ended) {
    const auto times = kernel.timer->times(kernel.gpu);
    seen.start = time_of(times.start);
    seen.end = time_of(times.end);
  }
  if (recording::is_on())
    recording::add(recording::Kind::kKernel, seen.name, seen.start, seen.end,
                   kFirstStreamTrack + seen.stream % kFirstStreamTrack);
  if (kernel.watcher != nullptr) kernel.watcher->on_end(seen);
  return true;
}

}  // namespace

bool is_recording_kernels() {
  return recording::is_on() || current_watcher.load(std::memory_order_relaxed) != nullptr;
}

bool is_timing_kernels() {
  return recording::is_tracing() || current_watcher.load(std::memory_order_relaxed) != nullptr;
}

void count_kernel(const KernelLaunch& launch) {
  recording::add(recording::Kind::kKernel, launch.function->kernel->interface.name, {}, {});
}

void record_kernel(Stream& stream, const KernelLaunch& launch, Dispatch& dispatch) {
  if (!is_timing_kernels()) return count_kernel(launch);
  const jit::KernelInterface& interface = launch.function->kernel->interface;
  const stubs::KernelWatcher* watcher = current_watcher;
  record_finished_kernels();
  const auto timer = std::make_shared<hsa::Signal>(1);
  dispatch.timer = timer.get();
  dispatch.resource = std::make_shared<std::pair<Resource, Resource>>(dispatch.resource, timer);
  const Context& context = *stream.context;
  const stubs::WatchedKernel seen{.name = interface.name,
                                  .grid = launch.grid,
                                  .block = launch.block,
                                  .static_shared_bytes = interface.static_shared_bytes,
                                  .dynamic_shared_bytes = launch.dynamic_shared_bytes,
                                  .local_bytes = dispatch.shape.private_bytes,
                                  .device = context.device.ordinal,
                                  .context = context.id(),
                                  .stream = stream.id(),
                                  .number = watcher != nullptr ? watcher->number_launch() : 0};
  auto& unfinished = immortal<Unfinished>();
  const std::lock_guard lock(unfinished.mutex);
  unfinished.by_stream[stream.id()].emplace_back(seen, watcher, context.device.gpu, timer,
                                                 context.sticky_error);
}

void watch_kernels(const stubs::KernelWatcher* watcher) {
  current_watcher = watcher;
  if (is_running()) record_finished_kernels();
}

void record_finished_kernels() {
  auto& unfinished = immortal<Unfinished>();
  const std::lock_guard lock(unfinished.mutex);
  for (auto& [stream, kernels] : unfinished.by_stream) {
    while (!kernels.empty() && record_if_over(kernels.front())) kernels.pop_front();
  }
  std::erase_if(unfinished.by_stream, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace transom::core
