#include "emulator/statistics.h"

#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/log.h"
#include "support/settings.h"

namespace transom::emulator {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kStatisticsVersion = 1;
constexpr std::array<const char*, kUncounted> kCategoryNames{
    "scalar_alu",    "vector_alu",  "matrix",         "branch",     "scalar_memory",
    "global_memory", "flat_memory", "scratch_memory", "lds_memory", "wait_or_hint"};

constexpr std::array kTrafficNames{"kernels", "copy_engines", "migrations"};

constexpr std::array<const char*, kBounds> kBoundNames{
    "vector_alu",   "transcendentals", "matrix_unit", "scalar_alu", "lds",    "first_cache",
    "second_cache", "infinity_cache",  "dram",        "bus",        "latency"};
constexpr std::array kStretchNames{"kernels", "packets", "copies", "round_trips"};

struct KernelTotals {
  u64 launches = 0;
  InstructionCounts counts{};
  KernelEstimate estimate;
  std::array<double, kBounds> bound_nanoseconds{};
};

struct Totals {
  std::string path;
  pid_t process = getpid();
  std::mutex mutex;
  std::map<std::string, KernelTotals> kernels;
  std::array<std::atomic<u64>, kTrafficNames.size()> bus_bytes{};
  std::atomic<u64> memory_calls = 0;
  std::optional<std::array<double, kStretchNames.size()>> timeline;
};

std::atomic<Totals*> totals;

// The path is made absolute before the application can change its working folder.
[[gnu::constructor]] void start_statistics() {
  const auto path = setting("TRANSOM_STATS");
  std::error_code error;
  if (path) totals = new Totals{std::filesystem::absolute(*path, error).string()};
}

void add_count(Json& object, const char* key, u64 count) { object[key] = object.value(key, u64{0}) + count; }

void merge_estimate(Json& row, const KernelTotals& kernel) {
  Json& estimate = row.emplace("estimate", Json{{"bounds", Json::object()}}).first.value();
  add_count(estimate, "nanoseconds", std::llround(kernel.estimate.nanoseconds));
  add_count(estimate, "wave_instructions", std::llround(kernel.estimate.instructions));
  add_count(estimate, "lds_cycles", std::llround(kernel.estimate.lds_cycles));
  add_count(estimate, "lds_conflict_cycles", std::llround(kernel.estimate.conflict_cycles));
  for (size_t bound = 0; bound < kBounds; ++bound) {
    if (kernel.bound_nanoseconds[bound] != 0)
      add_count(estimate["bounds"], kBoundNames[bound], std::llround(kernel.bound_nanoseconds[bound]));
  }
}

void merge(Json& list, const std::string& name, const KernelTotals& kernel) {
  auto found =
      std::find_if(list.begin(), list.end(), [&](const Json& row) { return row.at("name") == name; });
  Json& row = found != list.end() ? *found : list.emplace_back(Json{{"name", name}});
  add_count(row, "launches", kernel.launches);
  for (size_t category = 0; category < kUncounted; ++category) {
    add_count(row, "wave_instructions", kernel.counts[category]);
    add_count(row, kCategoryNames[category], kernel.counts[category]);
  }
  if (kernel.estimate.nanoseconds != 0) merge_estimate(row, kernel);
}

std::string merged(const std::string& before, const Totals& all) {
  Json document = before.empty() ? Json{{"version", kStatisticsVersion}} : Json::parse(before);
  if (document.at("version") != kStatisticsVersion) throw std::runtime_error("it has another version");
  for (const char* list : {"kernels", "runtime_kernels"}) document.emplace(list, Json::array());
  for (const auto& [name, kernel] : all.kernels) {
    merge(document[belongs_to_runtime(name) ? "runtime_kernels" : "kernels"], name, kernel);
  }
  document.emplace("bus_bytes", Json::object());
  for (size_t cause = 0; cause < kTrafficNames.size(); ++cause)
    add_count(document["bus_bytes"], kTrafficNames[cause], all.bus_bytes[cause]);
  add_count(document, "driver_memory_calls", all.memory_calls);
  if (all.timeline) {
    Json& sums = document.emplace("estimated_nanoseconds", Json::object()).first.value();
    for (size_t stretch = 0; stretch < kStretchNames.size(); ++stretch)
      add_count(sums, kStretchNames[stretch], std::llround((*all.timeline)[stretch]));
  }
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

// Runs after the application's static destructors, which may still launch kernels.
[[gnu::destructor]] void finish_statistics() { write_statistics(); }

}  // namespace

void write_statistics() {
  Totals* all = totals;
  if (all == nullptr || all->process != getpid()) return;
  const std::lock_guard lock(all->mutex);
  try {
    update_file(all->path, [&](const std::string& before) { return merged(before, *all); });
  } catch (const std::exception& error) {
    log::error("cannot add statistics to " + all->path + ": " + error.what());
  }
  all->kernels.clear();
  all->timeline.reset();
  all->memory_calls = 0;
  for (auto& bytes : all->bus_bytes) bytes = 0;
}

bool belongs_to_runtime(const std::string& kernel) {
  return kernel == kBuiltinKernelName || kernel.starts_with("__transom_") ||
         kernel.starts_with("__amd_rocclr_");
}

void record_launch(const std::string& kernel, const InstructionCounts& counts) {
  Totals* all = totals;
  if (all == nullptr) return;
  const std::lock_guard lock(all->mutex);
  KernelTotals& sum = all->kernels[kernel];
  ++sum.launches;
  for (size_t category = 0; category < counts.size(); ++category) sum.counts[category] += counts[category];
}

void record_estimate(const std::string& kernel, const KernelEstimate& estimate) {
  Totals* all = totals;
  if (all == nullptr) return;
  const std::lock_guard lock(all->mutex);
  KernelTotals& sum = all->kernels[kernel];
  sum.estimate.nanoseconds += estimate.nanoseconds;
  sum.estimate.instructions += estimate.instructions;
  sum.estimate.lds_cycles += estimate.lds_cycles;
  sum.estimate.conflict_cycles += estimate.conflict_cycles;
  sum.bound_nanoseconds[estimate.bound] += estimate.nanoseconds;
}

void record_timeline(Stretch stretch, double nanoseconds) {
  Totals* all = totals;
  if (all == nullptr) return;
  const std::lock_guard lock(all->mutex);
  if (!all->timeline) all->timeline.emplace();
  all->timeline->at(static_cast<size_t>(stretch)) += nanoseconds;
}

void record_bus_traffic(const GpuModel& gpu, BusTraffic cause, u64 bytes) {
  Totals* all = totals;
  if (all != nullptr && bytes != 0 && !gpu.has(kApu)) all->bus_bytes.at(static_cast<size_t>(cause)) += bytes;
}

void record_memory_call() {
  if (Totals* all = totals) ++all->memory_calls;
}

}  // namespace transom::emulator
