// Sensors and processes. One that a GPU lacks is "not supported", as on NVIDIA's, and so has no message.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

#include "libraries/nvml/session.h"
#include "libraries/nvml/sysfs.h"
#include "support/files.h"
#include "support/text.h"

namespace transom::nvml {
namespace {

// From the first of the files that the GPU has.
uint64_t reading(Device device, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto value = Sysfs(checked(device)).number(name)) return *value;
  }
  fail(kNotSupported);
}

std::string line_of(Device device, const char* name) {
  const auto line = Sysfs(checked(device)).line(name);
  if (!line) fail(kNotSupported);
  return *line;
}

// 2.5, 5 and 8 GT/s are the first three, and then the speed doubles.
unsigned generation_of(uint64_t transfers) { return std::bit_width(transfers) - 1; }

// From a list such as "0-15,32-47".
cpu_set_t nearby_cpus(Device device) {
  cpu_set_t cpus{};
  for (const std::string& range : split(line_of(device, "local_cpulist"), ',')) {
    const int last = std::stoi(range.substr(range.find('-') + 1));
    for (int cpu = std::stoi(range); cpu <= last; ++cpu) CPU_SET(cpu, &cpus);
  }
  return cpus;
}

template <class Entry>
void list_processes(Device device, unsigned* count, Entry* entries) {
  auto processes = Sysfs(checked(device)).processes();
  if (!processes) {
    // Then this is the only process that we can know of.
    processes.emplace();
    if (const auto free = free_bytes_from_cuda(*device)) (*processes)[getpid()] = device->total_bytes - *free;
  }
  if (std::exchange(argument(count), processes->size()) < processes->size()) fail(kInsufficientSize);
  for (const auto& [pid, bytes] : *processes) {
    Entry& entry = argument(entries++) = {};
    entry.pid = pid, entry.bytes = bytes;
  }
}

}  // namespace

// The first sensor is at the die's edge. An MI300 has only the second, at its hottest spot.
void nvmlDeviceGetTemperature(Device device, int sensor, unsigned* degrees) {
  require(sensor == 0, "there is no such sensor", kInvalidArgument);
  argument(degrees) = reading(device, {"temp1_input", "temp2_input"}) / 1000;
}

void nvmlDeviceGetTemperatureV(Device device, Temperature* temperature) {
  require(argument(temperature).version == (sizeof(Temperature) | 1 << 24),
          "the structure has another version", kVersionMismatch);
  unsigned degrees = 0;
  nvmlDeviceGetTemperature(device, temperature->sensor, &degrees);
  temperature->degrees = static_cast<int>(degrees);
}

void nvmlDeviceGetTemperatureThreshold(Device device, int threshold, unsigned* degrees) {
  enum { kShutdown, kSlowdown };
  if (threshold != kShutdown && threshold != kSlowdown) fail(kNotSupported);
  argument(degrees) = (threshold == kShutdown ? reading(device, {"temp1_emergency", "temp2_emergency"})
                                              : reading(device, {"temp1_crit", "temp2_crit"})) /
                      1000;
}

void nvmlDeviceGetClockInfo(Device device, int clock, unsigned* megahertz) {
  if (clock < kGraphicsClock || clock > kMemoryClock) fail(kNotSupported);
  argument(megahertz) = reading(device, {clock == kMemoryClock ? "freq2_input" : "freq1_input"}) / 1'000'000;
}

void nvmlDeviceGetUtilizationRates(Device device, Utilization* percentages) {
  argument(percentages).gpu = reading(device, {"gpu_busy_percent"});
  percentages->memory = Sysfs(*device).number("mem_busy_percent").value_or(0);
}

void nvmlDeviceGetPowerManagementLimitConstraints(Device device, unsigned* least, unsigned* most) {
  argument(least) = reading(device, {"power1_cap_min"}) / 1000;
  argument(most) = reading(device, {"power1_cap_max"}) / 1000;
}

void nvmlDeviceGetPowerUsage(Device device, unsigned* milliwatts) {
  argument(milliwatts) = reading(device, {"power1_average", "power1_input"}) / 1000;
}

void nvmlDeviceGetPowerManagementLimit(Device device, unsigned* milliwatts) {
  argument(milliwatts) = reading(device, {"power1_cap"}) / 1000;
}

void nvmlDeviceGetPowerManagementDefaultLimit(Device device, unsigned* milliwatts) {
  argument(milliwatts) = reading(device, {"power1_cap_default"}) / 1000;
}

void nvmlDeviceGetFanSpeed(Device device, unsigned* percent) {
  argument(percent) = (reading(device, {"pwm1"}) * 100 + 127) / 255;
}

void nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* lanes) {
  argument(lanes) = reading(device, {"current_link_width"});
}

void nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* lanes) {
  argument(lanes) = reading(device, {"max_link_width"});
}

void nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned* generation) {
  argument(generation) = generation_of(reading(device, {"current_link_speed"}));
}

void nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation) {
  argument(generation) = generation_of(reading(device, {"max_link_speed"}));
}

void nvmlDeviceGetNumaNodeId(Device device, unsigned* node) {
  argument(node) = reading(device, {"numa_node"});
}

void nvmlDeviceGetVbiosVersion(Device device, char* version, unsigned size) {
  give_text(line_of(device, "vbios_version"), version, size);
}

void nvmlDeviceGetCpuAffinity(Device device, unsigned size, uint64_t* words) {
  const cpu_set_t cpus = nearby_cpus(device);
  std::fill_n(&argument(words), size, 0);
  std::memcpy(words, &cpus, std::min(size * sizeof *words, sizeof cpus));
}

void nvmlDeviceSetCpuAffinity(Device device) {
  const cpu_set_t cpus = nearby_cpus(device);
  require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "this thread may not use the GPU's processors",
          kNotSupported);
}

void nvmlDeviceGetComputeRunningProcesses(Device device, unsigned* count, Process* processes) {
  list_processes(device, count, processes);
}

void nvmlDeviceGetComputeRunningProcesses_v2(Device device, unsigned* count, ProcessV2* processes) {
  list_processes(device, count, processes);
}

void nvmlSystemGetProcessName(unsigned pid, char* name, unsigned size) {
  std::ifstream command_line(text("/proc/{}/cmdline", pid));
  std::string program;
  if (!std::getline(command_line, program, '\0')) fail(kNotFound);
  give_text(std::string_view(program).substr(0, std::max(size, 1U) - 1), name, size);
}

}  // namespace transom::nvml
