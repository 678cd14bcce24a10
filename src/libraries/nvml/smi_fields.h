// What nvidia-smi can say of a GPU. It asks NVML, so the two agree.
#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libraries/nvml/exported.h"

namespace transom::nvml {

// Throws if NVML cannot start.
std::vector<Device> open_devices();

struct Subject {
  Device device;
  Process process{};  // Only in a query of processes.
};

using Value = std::optional<std::string>;  // Empty if the GPU has no such thing.

struct Field {
  std::string_view name;   // As a header shows it.
  std::string_view alias;  // May be empty.
  std::string_view unit;   // May be empty.
  Value (*read)(const Subject&);
};

std::span<const Field> gpu_fields();
std::span<const Field> process_fields();
std::vector<Process> processes_of(Device device);
std::string cuda_version();

}  // namespace transom::nvml
