#include "emulator/timing/timeline.h"

#include <algorithm>
#include <utility>

#include "support/lifetime.h"

namespace transom::emulator::timing {
namespace {

constexpr u64 kSilentNanoseconds = 2'000'000;

// Shares of a packet with fences of agent scope, by hsa_fence_scope_t.
constexpr double kBareShare = 0.616;
constexpr std::array kAcquireShares{0.0, 0.033, 0.038, 0.038};
constexpr std::array kReleaseShares{0.0, 0.351, 0.469, 0.469};

struct Host {
  const u64 origin = nanoseconds();
  u64 last_submission = 0;
  double now = 0;
  double last_end = 0;
  std::unordered_map<u64, double> signals;

  // Returns how much of the interval is new to the whole timeline.
  double extend(double end) { return std::max(end - std::exchange(last_end, std::max(last_end, end)), 0.0); }
};

}  // namespace

void Track::note_submission(u64 end) {
  Host& host = immortal<Host>();
  host.last_submission = nanoseconds();
  submissions_.emplace_back(end, host.now);
}

double Track::submitted_at(u64 position) {
  while (submissions_.size() > 1 && submissions_.front().first <= position) submissions_.pop_front();
  return submissions_.empty() ? 0 : submissions_.front().second;
}

void Track::wait_for(u64 signal) { next_start_ = std::max(next_start_, immortal<Host>().signals[signal]); }

// Kernels that overlap still share the unit that each loads most.
Interval Track::run_packet(u64 position, u16 header, const GpuModel& model, const KernelEstimate* kernel,
                           double& gpu_free) {
  const double packet = hardware_of(model).packet_nanoseconds;
  const bool is_ordered = (header >> HSA_PACKET_HEADER_BARRIER & 1) != 0;
  next_start_ = std::max({next_start_, submitted_at(position), is_ordered ? end_ : 0}) +
                packet * (kBareShare + kAcquireShares[header >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE & 3]);
  Interval interval{next_start_, next_start_};
  if (kernel != nullptr) {
    gpu_free = std::max(gpu_free, interval.start) + kernel->nanoseconds * kernel->load;
    interval.end = std::max(interval.start + kernel->nanoseconds, gpu_free);
  }
  end_ = std::max(
      end_, interval.end + packet * kReleaseShares[header >> HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE & 3]);
  const double added = immortal<Host>().extend(end_);
  record_timeline(Stretch::kKernels, std::min(added, interval.end - interval.start));
  record_timeline(Stretch::kPackets, std::max(added - (interval.end - interval.start), 0.0));
  return interval;
}

double Track::reach(u64 position) { return std::max({end_, next_start_, submitted_at(position)}); }

void Track::run_copy(u64 position, const GpuModel& model, u64 bytes, bool crosses_bus) {
  const Hardware& hardware = hardware_of(model);
  const double rate =
      crosses_bus ? hardware.bus_gigabytes_per_second : hardware.dram.gigabytes_per_second / 2;
  end_ = reach(position) + double(bytes) / rate;
  record_timeline(Stretch::kCopies, immortal<Host>().extend(end_));
}

bool Track::is_host_silent() { return nanoseconds() > immortal<Host>().last_submission + kSilentNanoseconds; }

void Track::note_signal(u64 signal, const GpuModel& model, bool is_awaited) const {
  Host& host = immortal<Host>();
  host.signals[signal] = end_;
  if (!is_awaited) return;
  host.now = std::max(host.now, end_ + hardware_of(model).round_trip_nanoseconds);
  record_timeline(Stretch::kRoundTrips, host.extend(host.now));
}

u64 ticks_at(double time) {
  return (immortal<Host>().origin + static_cast<u64>(time)) / (1'000'000'000 / kRealtimeHertz);
}

}  // namespace transom::emulator::timing
