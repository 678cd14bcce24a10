#include "emulator/timing/hardware.h"

#include <algorithm>
#include <stdexcept>

#include "support/settings.h"
#include "support/text.h"

namespace transom::emulator::timing {
namespace {

constexpr double kMiB = 1 << 20;
constexpr unsigned kSmallGpuProcessors = 4;

constexpr std::array<IssueCost, kRates> kRdnaVector{{{1, 5}, {2, 6}, {4, 8}, {4, 10}, {32, 38}}};
constexpr std::array<IssueCost, kRates> kCdnaVector{{{4, 4}, {4, 4}, {4, 4}, {16, 16}, {4, 4}}};

// clang-format off
constexpr Hardware kHardware[] = {
    {.name = "gfx90a", .compute_units = 104, .dies = 1, .gigahertz = 1.7,
     .issue_interval = 4, .vector = kCdnaVector, .matrix_rates = {128, 128, 128, 32, 32}, .has_matrix_unit = true,
     .lds_latency = 50, .scalar_cache_latency = 53,
     .line_bytes = 64, .first_cache_bytes = 16 << 10, .first_cache_latency = 125, .first_cache_width = 64,
     .second_cache = {8 * kMiB, 276, 4430}, .infinity_cache = {0, 660, 1370}, .dram = {0, 660, 1370},
     .bus_gigabytes_per_second = 25, .packet_nanoseconds = 2000, .round_trip_nanoseconds = 10000},
    {.name = "gfx942", .compute_units = 304, .dies = 8, .gigahertz = 2.1,
     .issue_interval = 4, .vector = kCdnaVector, .matrix_rates = {512, 512, 256, 128, 32}, .has_matrix_unit = true,
     .lds_latency = 51, .scalar_cache_latency = 48,
     .line_bytes = 128, .first_cache_bytes = 32 << 10, .first_cache_latency = 116, .first_cache_width = 64,
     .second_cache = {4 * kMiB, 250, 14400}, .infinity_cache = {256 * kMiB, 455, 5400}, .dram = {0, 890, 4200},
     .bus_gigabytes_per_second = 50, .packet_nanoseconds = 1380, .round_trip_nanoseconds = 10000},
    {.name = "gfx1100", .compute_units = 96, .dies = 1, .gigahertz = 2.5,
     .issue_interval = 1, .vector = kRdnaVector, .matrix_rates = {256, 128, 128, 128, 128}, .has_matrix_unit = false,
     .lds_latency = 32, .scalar_cache_latency = 50,
     .line_bytes = 128, .first_cache_bytes = 32 << 10, .first_cache_latency = 81, .first_cache_width = 128,
     .second_cache = {6 * kMiB, 227, 4900}, .infinity_cache = {96 * kMiB, 375, 3400}, .dram = {0, 785, 840},
     .bus_gigabytes_per_second = 25, .packet_nanoseconds = 2800, .round_trip_nanoseconds = 10000},
    {.name = "gfx1201", .compute_units = 64, .dies = 1, .gigahertz = 2.97,
     .issue_interval = 1, .vector = kRdnaVector, .matrix_rates = {1024, 512, 256, 256, 256}, .has_matrix_unit = false,
     .lds_latency = 32, .scalar_cache_latency = 50,
     .line_bytes = 128, .first_cache_bytes = 32 << 10, .first_cache_latency = 81, .first_cache_width = 128,
     .second_cache = {8 * kMiB, 227, 3900}, .infinity_cache = {64 * kMiB, 375, 2300}, .dram = {0, 785, 610},
     .bus_gigabytes_per_second = 50, .packet_nanoseconds = 2110, .round_trip_nanoseconds = 14000},
};
// clang-format on

}  // namespace

bool is_on() {
  static const bool is_wanted = is_switched_on("TRANSOM_PROFILE");
  return is_wanted;
}

bool runs_samples_only() {
  static const bool is_wanted = is_on() && is_switched_on("TRANSOM_EMULATOR_SAMPLES_ONLY");
  return is_wanted;
}

const Hardware& hardware_of(const GpuModel& model) {
  const auto* found = std::ranges::find(kHardware, std::string_view(model.name), &Hardware::name);
  if (found != std::end(kHardware)) return *found;
  std::vector<std::string> names;
  for (const Hardware& hardware : kHardware) names.emplace_back(hardware.name);
  throw std::runtime_error(text("there are no figures to estimate {}'s times from; profile one of {}",
                                model.name, join(names, ", ")));
}

unsigned processors_of(const GpuModel& model) {
  constexpr unsigned kMostUnits = 512;
  if (!is_on()) return kSmallGpuProcessors;
  const unsigned units = count_setting("TRANSOM_EMULATOR_UNITS").value_or(hardware_of(model).compute_units);
  return std::clamp(units, 2U, kMostUnits) / model.units_per_processor();
}

}  // namespace transom::emulator::timing
