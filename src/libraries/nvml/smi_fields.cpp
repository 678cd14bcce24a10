#include "libraries/nvml/smi_fields.h"

#include <dlfcn.h>

#include <ctime>
#include <stdexcept>

#include "support/printable.h"
#include "support/text.h"

namespace transom::nvml {
namespace {

// The exported function has the declared one's parameters, and returns a status.
template <class... Parameters>
auto exported(void (* /*declared*/)(Parameters...), const char* name) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (library == nullptr) throw std::runtime_error("it cannot load libnvidia-ml.so.1");
  return reinterpret_cast<int (*)(Parameters...)>(dlsym(library, name));
}

#define NVML(name) exported(static_cast<decltype(&(name))>(nullptr), #name)

template <class Result>
std::optional<Result> ask(auto function, auto... arguments) {
  Result result{};
  return function(arguments..., &result) == 0 ? std::optional(result) : std::nullopt;
}

Value number(auto function, auto... arguments) {
  const auto value = ask<unsigned>(function, arguments...);
  return value ? Value(std::to_string(*value)) : std::nullopt;
}

Value watts(auto function, Device device) {
  const auto milliwatts = ask<unsigned>(function, device);
  return milliwatts ? Value(text("{:.2f}", *milliwatts / 1000.0)) : std::nullopt;
}

// Any user can name a process, so control characters do not reach the terminal.
Value words(auto function, auto... arguments) {
  std::array<char, 256> buffer{};
  if (function(arguments..., buffer.data(), buffer.size()) != 0) return std::nullopt;
  return printable(buffer.data());
}

template <uint64_t Memory::* kPart>
Value mebibytes(const Subject& of) {
  const auto memory = ask<Memory>(NVML(nvmlDeviceGetMemoryInfo), of.device);
  return memory ? Value(std::to_string((*memory).*kPart >> 20)) : std::nullopt;
}

template <unsigned Utilization::* kPart>
Value utilization(const Subject& of) {
  const auto rates = ask<Utilization>(NVML(nvmlDeviceGetUtilizationRates), of.device);
  return rates ? Value(std::to_string((*rates).*kPart)) : std::nullopt;
}

template <Clock kClock, bool kIsMax>
Value clock(const Subject& of) {
  return number(kIsMax ? NVML(nvmlDeviceGetMaxClockInfo) : NVML(nvmlDeviceGetClockInfo), of.device, kClock);
}

PciInfo pci(const Subject& of) { return ask<PciInfo>(NVML(nvmlDeviceGetPciInfo_v3), of.device).value(); }
Value bus_id(const Subject& of) { return pci(of).bus_id.data(); }
Value name(const Subject& of) { return words(NVML(nvmlDeviceGetName), of.device); }
Value uuid(const Subject& of) { return words(NVML(nvmlDeviceGetUUID), of.device); }
Value nothing(const Subject& /*of*/) { return std::nullopt; }

Value capability(const Subject& of) {
  int major = 0, minor = 0;
  NVML(nvmlDeviceGetCudaComputeCapability)(of.device, &major, &minor);
  return text("{}.{}", major, minor);
}

Value timestamp(const Subject& /*of*/) {
  timespec now{};
  std::timespec_get(&now, TIME_UTC);
  std::array<char, 32> date{};
  std::strftime(date.data(), date.size(), "%Y/%m/%d %T", std::localtime(&now.tv_sec));
  return text("{}.{:03}", date.data(), now.tv_nsec / 1'000'000);
}

#define READ(...) [](const Subject& of [[maybe_unused]]) -> Value { return __VA_ARGS__; }

// clang-format off
constexpr Field kGpuFields[] = {
    {"timestamp", "", "", timestamp},
    {"driver_version", "", "", READ(words(NVML(nvmlSystemGetDriverVersion)))},
    {"count", "", "", READ(number(NVML(nvmlDeviceGetCount_v2)))},
    {"index", "", "", READ(number(NVML(nvmlDeviceGetIndex), of.device))},
    {"name", "gpu_name", "", name},
    {"uuid", "gpu_uuid", "", uuid},
    {"serial", "gpu_serial", "", nothing},
    {"vbios_version", "", "", READ(words(NVML(nvmlDeviceGetVbiosVersion), of.device))},
    {"compute_cap", "", "", capability},
    {"compute_mode", "", "", READ("Default")},
    {"pci.bus_id", "gpu_bus_id", "", bus_id},
    {"pci.domain", "", "", READ(text("0x{:04X}", pci(of).domain))},
    {"pci.bus", "", "", READ(text("0x{:02X}", pci(of).bus))},
    {"pci.device", "", "", READ(text("0x{:02X}", pci(of).device))},
    {"pci.device_id", "", "", READ(text("0x{:08X}", pci(of).device_id))},
    {"pcie.link.gen.current", "pcie.link.gen.gpucurrent", "", READ(number(NVML(nvmlDeviceGetCurrPcieLinkGeneration), of.device))},
    {"pcie.link.gen.max", "pcie.link.gen.gpumax", "", READ(number(NVML(nvmlDeviceGetMaxPcieLinkGeneration), of.device))},
    {"pcie.link.width.current", "", "", READ(number(NVML(nvmlDeviceGetCurrPcieLinkWidth), of.device))},
    {"pcie.link.width.max", "", "", READ(number(NVML(nvmlDeviceGetMaxPcieLinkWidth), of.device))},
    {"memory.total", "", "MiB", mebibytes<&Memory::total>},
    {"memory.reserved", "", "MiB", READ("0")},
    {"memory.used", "", "MiB", mebibytes<&Memory::used>},
    {"memory.free", "", "MiB", mebibytes<&Memory::free>},
    {"utilization.gpu", "", "%", utilization<&Utilization::gpu>},
    {"utilization.memory", "", "%", utilization<&Utilization::memory>},
    {"temperature.gpu", "", "", READ(number(NVML(nvmlDeviceGetTemperature), of.device, 0))},
    {"temperature.memory", "", "", nothing},
    {"fan.speed", "", "%", READ(number(NVML(nvmlDeviceGetFanSpeed), of.device))},
    {"power.draw", "power.draw.average", "W", READ(watts(NVML(nvmlDeviceGetPowerUsage), of.device))},
    {"power.limit", "enforced.power.limit", "W", READ(watts(NVML(nvmlDeviceGetPowerManagementLimit), of.device))},
    {"power.default_limit", "", "W", READ(watts(NVML(nvmlDeviceGetPowerManagementDefaultLimit), of.device))},
    {"clocks.current.graphics", "clocks.gr", "MHz", clock<kGraphicsClock, false>},
    {"clocks.current.sm", "clocks.sm", "MHz", clock<kMultiprocessorClock, false>},
    {"clocks.current.memory", "clocks.mem", "MHz", clock<kMemoryClock, false>},
    {"clocks.max.graphics", "clocks.max.gr", "MHz", clock<kGraphicsClock, true>},
    {"clocks.max.sm", "", "MHz", clock<kMultiprocessorClock, true>},
    {"clocks.max.memory", "clocks.max.mem", "MHz", clock<kMemoryClock, true>},
    // Scripts ask for these beside others, and expect "[N/A]" where a GPU lacks them.
    {"pstate", "", "", nothing},
    {"persistence_mode", "", "", nothing},
    {"display_active", "", "", nothing},
    {"display_mode", "", "", nothing},
    {"ecc.mode.current", "", "", nothing},
    {"mig.mode.current", "", "", nothing},
};

constexpr Field kProcessFields[] = {
    {"timestamp", "", "", timestamp},
    {"gpu_name", "", "", name},
    {"gpu_bus_id", "", "", bus_id},
    {"gpu_uuid", "", "", uuid},
    {"pid", "", "", READ(std::to_string(of.process.pid))},
    {"process_name", "name", "", READ(words(NVML(nvmlSystemGetProcessName), of.process.pid))},
    {"used_gpu_memory", "used_memory", "MiB", READ(std::to_string(of.process.bytes >> 20))},
};
// clang-format on

}  // namespace

std::vector<Device> open_devices() {
  if (NVML(nvmlInit_v2)() != 0) throw std::runtime_error("it found no GPU that Transom can use");
  std::vector<Device> devices(ask<unsigned>(NVML(nvmlDeviceGetCount_v2)).value());
  for (unsigned index = 0; index < devices.size(); ++index)
    NVML(nvmlDeviceGetHandleByIndex_v2)(index, &devices[index]);
  return devices;
}

std::span<const Field> gpu_fields() { return kGpuFields; }
std::span<const Field> process_fields() { return kProcessFields; }

std::vector<Process> processes_of(Device device) {
  std::vector<Process> processes;
  unsigned count = 0;
  // The list may grow between two calls.
  while (NVML(nvmlDeviceGetComputeRunningProcesses)(device, &count, processes.data()) != 0 &&
         count > processes.size())
    processes.resize(count);
  processes.resize(count);
  return processes;
}

std::string cuda_version() {
  const int version = ask<int>(NVML(nvmlSystemGetCudaDriverVersion_v2)).value();
  return text("{}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace transom::nvml
