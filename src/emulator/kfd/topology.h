// The files in which the kernel driver describes the CPU and the GPUs.
#pragma once
#include <map>
#include <string>
#include <vector>

#include "emulator/gpu_model.h"

namespace transom::emulator {

constexpr std::string_view kTopologyFolder = "/sys/devices/virtual/kfd/kfd/topology/";
constexpr int kFirstRenderMinor = 128;

// How many queues, of all processes, the GPU serves at once.
unsigned queue_slots(const GpuModel& model);

// The contents, by path under kTopologyFolder. Node 0 is the CPU.
std::map<std::string, std::string, std::less<>> topology_files(const std::vector<const GpuModel*>& gpus);

}  // namespace transom::emulator
