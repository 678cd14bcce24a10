#include "emulator/timing/kernel_estimate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace transom::emulator::timing {
namespace {

constexpr u64 kMostSamples = 8;
constexpr size_t kMostRangesKept = 256;

// A unit, as one wave sees it.
struct Station {
  double cycles = 0;
  double sharers = 1;
};
using Stations = std::array<Station, kBounds>;

// Mean-value analysis of a closed queueing network, in Schweitzer's approximation: a wave takes its time
// alone, plus its waits for the others that it finds at each unit.
double contended(double alone, const Stations& stations) {
  double least = alone;
  double most = alone;
  for (const auto [cycles, sharers] : stations) {
    least = std::max(least, cycles * sharers);
    most += cycles * sharers;
  }
  for (int step = 0; step < 40; ++step) {
    const double guess = (least + most) / 2;
    double time = alone;
    for (const auto [cycles, sharers] : stations) {
      const double load = (sharers - 1) * cycles / guess;
      time += cycles * load / (1 - load);
    }
    (time > guess ? least : most) = guess;
  }
  return least;
}

// Instructions whose addresses overlap are taken to work on one array.
std::vector<Traffic> arrays_of(const std::vector<GroupSample>& samples, double scale) {
  std::map<u64, Traffic> by_instruction;
  const auto add = [](Traffic& sum, const Traffic& more, double weight) {
    sum = {std::min(sum.first, more.first), std::max(sum.end, more.end),
           sum.missed_bytes + weight * more.missed_bytes, sum.new_bytes + weight * more.new_bytes};
  };
  for (const GroupSample& sample : samples) {
    for (const auto& [instruction, traffic] : sample.traffic)
      add(by_instruction[instruction], traffic, scale);
  }
  std::vector<Traffic> parts;
  parts.reserve(by_instruction.size());
  for (const auto& [instruction, traffic] : by_instruction) parts.push_back(traffic);
  std::ranges::sort(parts, {}, &Traffic::first);
  std::vector<Traffic> arrays;
  for (const Traffic& part : parts) {
    if (arrays.empty() || part.first >= arrays.back().end) arrays.emplace_back();
    add(arrays.back(), part, 1);
  }
  return arrays;
}

// The bytes that pass each level.
struct Passing {
  double second_cache = 0;
  double infinity_cache = 0;
  double dram = 0;
};

// An array comes once from wherever earlier kernels left it. Each die that shares it fetches it again, and so
// does each round of workgroups if it does not stay in the cache: by the root, as for tiles of a plane.
Passing passing_bytes(const Hardware& hardware, const std::vector<Traffic>& arrays, double rounds,
                      CacheHistory& history) {
  Passing passing;
  for (const Traffic& array : arrays) {
    const double size = std::min(double(array.end - array.first), array.new_bytes);
    const double age = history.use(array.first, array.end, size);
    const bool stays = size <= hardware.second_cache.bytes;
    const double fetched =
        std::min(array.missed_bytes, size * std::sqrt(hardware.dies * (stays ? 1 : rounds)));
    passing.second_cache += array.missed_bytes;
    if (hardware.dies == 1 && age <= hardware.second_cache.bytes) continue;
    passing.infinity_cache += fetched;
    if (age > hardware.infinity_cache.bytes)
      passing.dram += size > hardware.infinity_cache.bytes ? fetched : size;
  }
  return passing;
}

// From 0, if the second cache serves every miss, to 1, if DRAM does.
double remoteness(const Hardware& hardware, const Passing& passing) {
  if (passing.second_cache == 0) return 0;
  const double near = hardware.second_cache.latency;
  const double middle = (hardware.infinity_cache.latency - near) / (hardware.dram.latency - near);
  return (passing.dram + (passing.infinity_cache - passing.dram) * middle) / passing.second_cache;
}

}  // namespace

double CacheHistory::use(u64 first, u64 end, double bytes) {
  double age = std::numeric_limits<double>::infinity();
  double since = 0;
  double found = 0;
  std::erase_if(ranges_, [&](const Range& range) {
    const bool overlaps = range.first < end && first < range.end;
    since += range.bytes;
    found += overlaps ? range.bytes : 0;
    if (overlaps && std::isinf(age) && 2 * found >= bytes) age = since;
    return overlaps && range.bytes <= 2 * bytes;
  });
  ranges_.push_front({first, end, bytes});
  if (ranges_.size() > kMostRangesKept) ranges_.pop_back();
  return age;
}

GridSamples::GridSamples(const GpuModel& model, const GridShape& shape)
    : model_(model), shape_(shape), samples_(std::min(shape.groups, kMostSamples)) {
  const u64 gaps = std::max<u64>(samples_.size() - 1, 1);
  const u64 last = shape.groups - 1;
  for (u64 index = 0; index < samples_.size(); ++index)
    groups_.push_back(last / gaps * index + last % gaps * index / gaps);
}

std::unique_ptr<Observer> GridSamples::timer_for(u64 group) {
  const auto found = std::ranges::find(groups_, group);
  if (found == groups_.end()) return nullptr;
  const u64 neighbours =
      std::min<u64>(shape_.groups_per_processor, (shape_.groups - 1) / shape_.processors + 1);
  return std::make_unique<GroupTimer>(model_, shape_.waves_per_group, neighbours, shape_.arguments,
                                      samples_[found - groups_.begin()]);
}

KernelEstimate GridSamples::estimate(CacheHistory& history) const {
  const Hardware& hardware = hardware_of(model_);
  const auto groups = double(shape_.groups);
  const double scale = groups / double(samples_.size());
  const double at_once = double(shape_.processors) * shape_.groups_per_processor;
  const Passing passing =
      passing_bytes(hardware, arrays_of(samples_, scale), std::ceil(groups / at_once), history);
  const double far = remoteness(hardware, passing);

  KernelEstimate estimate;
  std::array<double, kBounds> busy{};
  double alone = 0;
  double slowest = 0;
  for (const GroupSample& sample : samples_) {
    const double duration = std::lerp(sample.duration[0], sample.duration[1], far);
    alone += duration / double(samples_.size());
    slowest = std::max(slowest, duration);
    for (size_t unit = 0; unit < kBounds; ++unit) busy[unit] += scale * sample.busy[unit];
    busy[kByBus] += scale * sample.bus_bytes * hardware.gigahertz / hardware.bus_gigabytes_per_second;
    estimate.instructions += scale * sample.instructions;
    estimate.conflict_cycles += scale * sample.conflict_cycles;
  }
  const auto cycles_for = [&](double bytes, const MemoryLevel& level) {
    return bytes * hardware.gigahertz / level.gigabytes_per_second;
  };
  busy[kBySecondCache] = cycles_for(passing.second_cache, hardware.second_cache);
  if (hardware.infinity_cache.bytes != 0)
    busy[kByInfinityCache] = cycles_for(passing.infinity_cache, hardware.infinity_cache);
  busy[kByDram] = cycles_for(passing.dram, hardware.dram);

  // How many of a unit one processor has; zero if the whole GPU shares it.
  const auto per_processor = [&](size_t unit) {
    if (unit < kByLds) return kSimdsPerProcessor;
    if (unit == kByLds && shape_.has_whole_lds) return 1U;
    return unit < kBySecondCache ? model_.units_per_processor() : 0;
  };
  const auto round_of = [&](double resident) {
    const double waves_here = std::ceil(resident / shape_.processors) * shape_.waves_per_group;
    Stations stations;
    for (size_t unit = 0; unit < kBounds; ++unit) {
      const unsigned count = per_processor(unit);
      stations[unit] = {busy[unit] / groups / shape_.waves_per_group,
                        count != 0 ? std::max(waves_here / count, 1.0) : resident * shape_.waves_per_group};
    }
    return contended(alone, stations);
  };
  const double rest = std::fmod(groups, at_once);
  const double rounds = std::floor(groups / at_once) * round_of(at_once) + (rest > 0 ? round_of(rest) : 0);
  const double first_load = hardware.dram.latency * (shape_.has_local_arguments ? 1 : 2);
  const double cycles = std::max(rounds, slowest) + first_load;

  std::array<double, kBounds> loads{};
  for (size_t unit = 0; unit < kBounds; ++unit)
    loads[unit] = busy[unit] / std::max(per_processor(unit) * shape_.processors, 1U) / cycles;
  // Where matrix instructions run on the vector ALU, they are named only if they are most of its work.
  const auto busiest = static_cast<Bound>(std::ranges::max_element(loads) - loads.begin());
  const bool is_matrix =
      busiest == kByVectorAlu && !hardware.has_matrix_unit && 2 * loads[kByMatrixUnit] > loads[kByVectorAlu];
  estimate.load = loads[busiest];
  estimate.bound = estimate.load < 0.5 ? kByLatency : (is_matrix ? kByMatrixUnit : busiest);
  estimate.nanoseconds = cycles / hardware.gigahertz;
  estimate.lds_cycles = busy[kByLds];
  return estimate;
}

}  // namespace transom::emulator::timing
