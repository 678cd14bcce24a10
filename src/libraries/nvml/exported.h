// The part of NVML through which applications find and watch their GPU. The toolkit that we build against has
// no nvml.h, so the types are declared here, and tests/programs/cuda12/nvml.cu checks them against the real
// ones.
#pragma once
#include <array>
#include <cstdint>

namespace transom::nvml {

struct GpuRecord;
using Device = const GpuRecord*;

struct Memory {
  uint64_t total, free, used;
};

struct MemoryV2 {
  uint32_t version;
  uint64_t total, reserved, free, used;
};

// What every version of the structure starts with.
struct PciPlace {
  std::array<char, 16> short_bus_id;
  uint32_t domain, bus, device, device_id, subsystem_id;
};

struct PciInfo : PciPlace {
  std::array<char, 32> bus_id;
};

enum Clock { kGraphicsClock, kMultiprocessorClock, kMemoryClock };

struct Utilization {
  unsigned gpu, memory;
};

struct Process {
  unsigned pid;
  uint64_t bytes;
};

struct ProcessV2 : Process {
  unsigned gpu_instance = ~0u, compute_instance = ~0u;
};

struct Temperature {
  unsigned version;
  int sensor, degrees;
};

const char* nvmlErrorString(int code);
void nvmlInit_v2();
void nvmlShutdown();
void nvmlSystemGetDriverVersion(char* version, unsigned size);
void nvmlSystemGetNVMLVersion(char* version, unsigned size);
void nvmlSystemGetCudaDriverVersion_v2(int* version);
void nvmlDeviceGetCount_v2(unsigned* count);
void nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device);
void nvmlDeviceGetHandleByUUID(const char* uuid, Device* device);
void nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, Device* device);
void nvmlDeviceGetIndex(Device device, unsigned* index);
void nvmlDeviceGetName(Device device, char* name, unsigned size);
void nvmlDeviceGetUUID(Device device, char* uuid, unsigned size);
void nvmlDeviceGetPciInfo_v2(Device device, PciPlace* pci);
void nvmlDeviceGetPciInfo_v3(Device device, PciInfo* pci);
void nvmlDeviceGetMemoryInfo(Device device, Memory* memory);
void nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2* memory);
void nvmlDeviceGetMemoryBusWidth(Device device, unsigned* bits);
void nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor);
void nvmlDeviceGetArchitecture(Device device, unsigned* architecture);
void nvmlDeviceGetComputeMode(Device device, int* mode);
void nvmlDeviceGetMaxClockInfo(Device device, int clock, unsigned* megahertz);
void nvmlDeviceGetP2PStatus(Device device, Device peer, int capability, int* status);

void nvmlDeviceGetTemperature(Device device, int sensor, unsigned* degrees);
void nvmlDeviceGetTemperatureV(Device device, Temperature* temperature);
void nvmlDeviceGetTemperatureThreshold(Device device, int threshold, unsigned* degrees);
void nvmlDeviceGetClockInfo(Device device, int clock, unsigned* megahertz);
void nvmlDeviceGetUtilizationRates(Device device, Utilization* percentages);
void nvmlDeviceGetPowerManagementLimitConstraints(Device device, unsigned* least, unsigned* most);
void nvmlDeviceGetPowerUsage(Device device, unsigned* milliwatts);
void nvmlDeviceGetPowerManagementLimit(Device device, unsigned* milliwatts);
void nvmlDeviceGetPowerManagementDefaultLimit(Device device, unsigned* milliwatts);
void nvmlDeviceGetFanSpeed(Device device, unsigned* percent);
void nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* lanes);
void nvmlDeviceGetMaxPcieLinkWidth(Device device, unsigned* lanes);
void nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned* generation);
void nvmlDeviceGetMaxPcieLinkGeneration(Device device, unsigned* generation);
void nvmlDeviceGetNumaNodeId(Device device, unsigned* node);
void nvmlDeviceGetVbiosVersion(Device device, char* version, unsigned size);
void nvmlDeviceGetCpuAffinity(Device device, unsigned size, uint64_t* words);
void nvmlDeviceSetCpuAffinity(Device device);
void nvmlDeviceGetComputeRunningProcesses(Device device, unsigned* count, Process* processes);
void nvmlDeviceGetComputeRunningProcesses_v2(Device device, unsigned* count, ProcessV2* processes);
void nvmlSystemGetProcessName(unsigned pid, char* name, unsigned size);

}  // namespace transom::nvml
