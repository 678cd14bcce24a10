// The part of NVML through which applications look for their GPU. The toolkit that we build against has no
// nvml.h, so the types are declared here, and tests/programs/cuda12/nvml.cu checks them against the real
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

}  // namespace transom::nvml
