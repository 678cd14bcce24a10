// Checks NVML's monitors against files laid out as the kernel's documentation of amdgpu describes them.
// nvcc: -lnvidia-ml -std=c++17
#include <dlfcn.h>
#include <nvml.h>
#include <sched.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "../check.h"

void write(const std::filesystem::path& path, const std::string& line) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << line << '\n';
}

template <class... Arguments>
unsigned reading(nvmlReturn_t (*function)(Arguments...), nvmlDevice_t device) {
  unsigned value = 0;
  OK(function(device, &value));
  return value;
}

template <class... Arguments>
int call_by_name(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_DEFAULT, name))(arguments...);
}

int main() {
  char folder[] = "/tmp/transom-sysfs-XXXXXX";
  const std::filesystem::path root = mkdtemp(folder);
  setenv("TRANSOM_EMULATOR_SYSFS", folder, 1);
  nvmlDevice_t device;
  nvmlPciInfo_t pci;
  OK(nvmlInit());
  OK(nvmlDeviceGetHandleByIndex(0, &device));
  OK(nvmlDeviceGetPciInfo(device, &pci));
  unsigned number, most;
  EXPECT(nvmlDeviceGetPowerUsage(device, &number) == NVML_ERROR_NOT_SUPPORTED);

  std::string address = pci.busIdLegacy;
  for (char& letter : address) letter = std::tolower(letter);
  const int cpu = sched_getcpu();
  for (const auto& [name, line] :
       std::vector<std::pair<std::string, std::string>>{{"gpu_busy_percent", "87"},
                                                        {"mem_busy_percent", "12"},
                                                        {"current_link_speed", "2.5 GT/s PCIe"},
                                                        {"max_link_speed", "16.0 GT/s PCIe"},
                                                        {"current_link_width", "8"},
                                                        {"max_link_width", "16"},
                                                        {"numa_node", "1"},
                                                        {"vbios_version", "113-D7020100-102"},
                                                        {"local_cpulist", std::to_string(cpu) + ",1000-1001"},
                                                        {"hwmon/hwmon3/temp1_input", "54000"},
                                                        {"hwmon/hwmon3/temp1_crit", "100000"},
                                                        {"hwmon/hwmon3/freq1_input", "2304000000"},
                                                        {"hwmon/hwmon3/freq2_input", "1249000000"},
                                                        {"hwmon/hwmon3/power1_average", "212000000"},
                                                        {"hwmon/hwmon3/power1_cap", "303000000"},
                                                        {"hwmon/hwmon3/power1_cap_default", "327000000"},
                                                        {"hwmon/hwmon3/power1_cap_min", "272000000"},
                                                        {"hwmon/hwmon3/power1_cap_max", "350000000"},
                                                        {"hwmon/hwmon3/pwm1", "102"}})
    write(root / "bus/pci/devices" / address / name, line);
  const auto kfd = root / "class/kfd/kfd";
  write(kfd / "topology/nodes/1/gpu_id", "4321");
  write(kfd / "topology/nodes/1/properties", "location_id " + std::to_string(pci.bus << 8 | pci.device << 3) +
                                                 "\ndomain " + std::to_string(pci.domain));
  write(kfd / "proc" / std::to_string(getpid()) / "vram_4321", "8388608");
  write(kfd / "proc/1/vram_999", "4096");

  OK(nvmlDeviceGetTemperature(device, NVML_TEMPERATURE_GPU, &number));
  EXPECT(number == 54);
  OK(nvmlDeviceGetTemperatureThreshold(device, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN, &number));
  EXPECT(number == 100);
  OK(nvmlDeviceGetClockInfo(device, NVML_CLOCK_SM, &number));
  OK(nvmlDeviceGetClockInfo(device, NVML_CLOCK_MEM, &most));
  EXPECT(number == 2304 && most == 1249);
  nvmlUtilization_t busy;
  OK(nvmlDeviceGetUtilizationRates(device, &busy));
  EXPECT(busy.gpu == 87 && busy.memory == 12);
  OK(nvmlDeviceGetPowerManagementLimitConstraints(device, &number, &most));
  EXPECT(number == 272000 && most == 350000);
  EXPECT(reading(nvmlDeviceGetPowerUsage, device) == 212000);
  EXPECT(reading(nvmlDeviceGetPowerManagementLimit, device) == 303000);
  EXPECT(reading(nvmlDeviceGetEnforcedPowerLimit, device) == 303000);
  EXPECT(reading(nvmlDeviceGetPowerManagementDefaultLimit, device) == 327000);
  EXPECT(reading(nvmlDeviceGetFanSpeed, device) == 40);
  EXPECT(reading(nvmlDeviceGetCurrPcieLinkGeneration, device) == 1);
  EXPECT(reading(nvmlDeviceGetMaxPcieLinkGeneration, device) == 4);
  EXPECT(reading(nvmlDeviceGetGpuMaxPcieLinkGeneration, device) == 4);
  EXPECT(reading(nvmlDeviceGetCurrPcieLinkWidth, device) == 8);
  EXPECT(reading(nvmlDeviceGetMaxPcieLinkWidth, device) == 16);
  EXPECT(reading(nvmlDeviceGetNumaNodeId, device) == 1);
  char text[4096];
  OK(nvmlDeviceGetVbiosVersion(device, text, sizeof text));
  EXPECT(std::strcmp(text, "113-D7020100-102") == 0);
  unsigned long cpus[16];
  OK(nvmlDeviceGetCpuAffinity(device, 16, cpus));
  EXPECT((cpus[cpu / 64] >> cpu % 64 & 1) == 1 && cpus[15] == 3UL << 40);
  OK(nvmlDeviceSetCpuAffinity(device));
  EXPECT(sched_getcpu() == cpu);
  nvmlGpuP2PStatus_t link;
  OK(nvmlDeviceGetP2PStatus(device, device, NVML_P2P_CAPS_INDEX_NVLINK, &link));
  EXPECT(link == NVML_P2P_STATUS_NOT_SUPPORTED);

  nvmlProcessInfo_t processes[2];
  number = 0;
  EXPECT(nvmlDeviceGetComputeRunningProcesses(device, &number, nullptr) == NVML_ERROR_INSUFFICIENT_SIZE &&
         number == 1);
  OK(nvmlDeviceGetComputeRunningProcesses(device, &number, processes));
  EXPECT(processes[0].pid == getpid() && processes[0].usedGpuMemory == 8 << 20);
  OK(nvmlSystemGetProcessName(getpid(), text, sizeof text));
  EXPECT(std::strstr(text, "nvml_monitors") != nullptr);

  // These are newer or older than the header.
  struct {
    unsigned version = 1 << 24 | 12, sensor = 0;
    int degrees = 0;
  } temperature;
  OK(call_by_name("nvmlDeviceGetTemperatureV", device, &temperature));
  EXPECT(temperature.degrees == 54);
  for (const char* name :
       {"nvmlDeviceGetComputeRunningProcesses", "nvmlDeviceGetComputeRunningProcesses_v2"}) {
    processes[0] = {};
    OK(call_by_name(name, device, &number, processes));
    EXPECT(processes[0].usedGpuMemory == 8 << 20);
  }
  std::filesystem::remove_all(root);
  return pass();
}
