// Checks that NVML and CUDA describe the same GPU, and that NVML leaves a forked child free to use CUDA.
// nvcc: -lnvidia-ml
#include <dlfcn.h>
#include <nvml.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

#include "../check.h"

int main() {
  unsigned count, number;
  nvmlDevice_t device, same;
  EXPECT(nvmlDeviceGetCount(&count) == NVML_ERROR_UNINITIALIZED);
  EXPECT(std::strcmp(nvmlErrorString(NVML_ERROR_UNINITIALIZED), "Uninitialized") == 0);
  OK(nvmlInit());
  OK(nvmlInitWithFlags(0));
  OK(nvmlDeviceGetCount(&count));
  EXPECT(count == 1 && nvmlDeviceGetHandleByIndex(1, &device) == NVML_ERROR_INVALID_ARGUMENT);
  OK(nvmlDeviceGetHandleByIndex(0, &device));
  nvmlMemory_t before;
  OK(nvmlDeviceGetMemoryInfo(device, &before));
  if (fork() == 0) _exit(cudaFree(nullptr));
  int status = 1;
  EXPECT(wait(&status) > 0 && status == 0);

  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 0));
  char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
  EXPECT(nvmlDeviceGetName(device, text, 2) == NVML_ERROR_INSUFFICIENT_SIZE);
  OK(nvmlDeviceGetName(device, text, sizeof text));
  EXPECT(std::strcmp(text, properties.name) == 0);
  OK(nvmlDeviceGetUUID(device, text, sizeof text));
  OK(nvmlDeviceGetHandleByUUID(text, &same));
  EXPECT(same == device && std::strlen(text) == 40 &&
         nvmlDeviceGetHandleByUUID("GPU-0", &same) == NVML_ERROR_NOT_FOUND);
  nvmlPciInfo_t pci;
  OK(nvmlDeviceGetPciInfo(device, &pci));
  OK(nvmlDeviceGetHandleByPciBusId(pci.busId, &same));
  OK(nvmlDeviceGetIndex(same, &number));
  EXPECT(number == 0 && pci.bus == properties.pciBusID);
  // Programs that open the library themselves ask for first versions, and give up if any name is missing.
  const auto first_pci_info =
      reinterpret_cast<decltype(&nvmlDeviceGetPciInfo)>(dlsym(RTLD_DEFAULT, "nvmlDeviceGetPciInfo"));
  nvmlPciInfo_t first{};
  EXPECT(first_pci_info != nullptr && first_pci_info(device, &first) == NVML_SUCCESS);
  EXPECT(first.bus == pci.bus && std::strcmp(first.busIdLegacy, pci.busId + 4) == 0 && first.busId[0] == 0);
  EXPECT(nvmlUnitGetCount(&number) == NVML_ERROR_NOT_SUPPORTED);
  int major, minor;
  OK(nvmlDeviceGetCudaComputeCapability(device, &major, &minor));
  EXPECT(major == properties.major && minor == properties.minor);
  OK(nvmlDeviceGetArchitecture(device, &number));
  EXPECT(major == 8 && minor == 9 && number == NVML_DEVICE_ARCH_ADA);
  OK(nvmlDeviceGetMaxClockInfo(device, NVML_CLOCK_SM, &number));
  EXPECT(number * 1000 == properties.clockRate);
  OK(nvmlDeviceGetMemoryBusWidth(device, &number));
  EXPECT(number == properties.memoryBusWidth);
  nvmlComputeMode_t mode;
  OK(nvmlDeviceGetComputeMode(device, &mode));
  EXPECT(mode == NVML_COMPUTEMODE_DEFAULT);
  EXPECT(nvmlDeviceGetTemperature(device, NVML_TEMPERATURE_GPU, &number) == NVML_ERROR_NOT_SUPPORTED);

  void* memory;
  OK(cudaMalloc(&memory, 1 << 30));
  nvmlMemory_v2_t after{nvmlMemory_v2};
  OK(nvmlDeviceGetMemoryInfo_v2(device, &after));
  EXPECT(after.total == properties.totalGlobalMem && after.used >= before.used + (1 << 30));

  OK(nvmlSystemGetCudaDriverVersion(&major));
  OK(cudaDriverGetVersion(&minor));
  EXPECT(major == minor);
  OK(nvmlSystemGetDriverVersion(text, sizeof text));
  EXPECT(std::atoi(text) >= 580);
  OK(nvmlSystemGetNVMLVersion(text, sizeof text));
  EXPECT(std::atoi(text) == 13);
  OK(nvmlShutdown());
  OK(nvmlShutdown());
  EXPECT(nvmlShutdown() == NVML_ERROR_UNINITIALIZED);
  return pass();
}
