#include <algorithm>
#include <cstdio>
#include <mutex>

#include "generated/driver_calls.h"
#include "libraries/nvml/session.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace transom::nvml {
namespace {

// The first NVIDIA driver with the CUDA version that we offer. Applications compare against it.
constexpr std::string_view kDriverRelease = "580.65.06";

struct Session {
  std::mutex mutex;
  unsigned users = 0;
  std::vector<GpuRecord> gpus;  // Filled once, so that handles stay valid.
};

const std::vector<GpuRecord>& gpus() { return immortal<Session>().gpus; }

template <class Matches>
Device find_gpu(const Matches& matches) {
  const auto found = std::ranges::find_if(gpus(), matches);
  if (found == gpus().end()) fail(kNotFound);
  return &*found;
}

}  // namespace

const GpuRecord& checked(Device device) {
  require(std::ranges::any_of(gpus(), [&](const GpuRecord& gpu) { return &gpu == device; }),
          "the device handle is invalid", kInvalidArgument);
  return *device;
}

void give_text(std::string_view value, char* buffer, unsigned size) {
  require(value.size() < size, "the buffer is too small", kInsufficientSize);
  buffer[value.copy(&argument(buffer), size)] = '\0';
}

const char* nvmlErrorString(int code) {
  switch (code) {
    case 0: return "Success";
    case kUninitialized: return "Uninitialized";
    case kInvalidArgument: return "Invalid Argument";
    case kNotSupported: return "Not Supported";
    case kNotFound: return "Not Found";
    case kInsufficientSize: return "Insufficient Size";
    case kDriverNotLoaded: return "Driver Not Loaded";
    case kVersionMismatch: return "Argument Version Mismatch";
    default: return "Unknown Error";
  }
}

void nvmlInit_v2() {
  auto& session = immortal<Session>();
  const std::lock_guard lock(session.mutex);
  try {
    if (session.gpus.empty()) session.gpus = list_gpus();
  } catch (const std::runtime_error& error) {
    fail(kDriverNotLoaded, error.what());
  }
  ++session.users;
}

void nvmlShutdown() {
  auto& session = immortal<Session>();
  const std::lock_guard lock(session.mutex);
  if (session.users != 0) --session.users;
}

void nvmlSystemGetDriverVersion(char* version, unsigned size) { give_text(kDriverRelease, version, size); }

void nvmlSystemGetNVMLVersion(char* version, unsigned size) {
  give_text(text("13.{}", kDriverRelease), version, size);
}

void nvmlSystemGetCudaDriverVersion_v2(int* version) { cu::DriverGetVersion(&argument(version)); }

void nvmlDeviceGetCount_v2(unsigned* count) { argument(count) = gpus().size(); }

void nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  require(index < gpus().size(), "there is no GPU with that index", kInvalidArgument);
  argument(device) = &gpus()[index];
}

void nvmlDeviceGetHandleByUUID(const char* uuid, Device* device) {
  argument(device) = find_gpu([wanted = std::string_view(&argument(uuid))](const GpuRecord& gpu) {
    return wanted == gpu.uuid_text.data();
  });
}

void nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, Device* device) {
  unsigned domain = 0;
  unsigned bus = 0;
  unsigned slot = 0;
  require(std::sscanf(&argument(bus_id), "%x:%x:%x", &domain, &bus, &slot) == 3,
          "the text is not a PCI bus id", kInvalidArgument);
  argument(device) = find_gpu([&](const GpuRecord& gpu) {
    return gpu.pci_domain == domain && gpu.pci_location >> 3 == (bus << 5 | slot);
  });
}

void nvmlDeviceGetIndex(Device device, unsigned* index) {
  argument(index) = &checked(device) - gpus().data();
}

void nvmlDeviceGetName(Device device, char* name, unsigned size) {
  give_text(checked(device).name.data(), name, size);
}

void nvmlDeviceGetUUID(Device device, char* uuid, unsigned size) {
  give_text(checked(device).uuid_text.data(), uuid, size);
}

void nvmlDeviceGetPciInfo_v2(Device device, PciPlace* pci) {
  constexpr uint32_t kAmd = 0x1002;
  const GpuRecord& gpu = checked(device);
  argument(pci) = {.domain = gpu.pci_domain,
                   .bus = gpu.pci_location >> 8 & 0xff,
                   .device = gpu.pci_location >> 3 & 0x1f,
                   .device_id = gpu.chip_id << 16 | kAmd};
  give_text(
      text("{:04X}:{:02X}:{:02X}.{:X}", pci->domain & 0xffff, pci->bus, pci->device, gpu.pci_location & 7),
      pci->short_bus_id.data(), pci->short_bus_id.size());
}

void nvmlDeviceGetPciInfo_v3(Device device, PciInfo* pci) {
  nvmlDeviceGetPciInfo_v2(device, pci);
  give_text(text("{:04X}{}", pci->domain >> 16, pci->short_bus_id.data()), pci->bus_id.data(),
            pci->bus_id.size());
}

void nvmlDeviceGetMemoryInfo(Device device, Memory* memory) {
  const uint64_t free = free_bytes_now(checked(device));
  argument(memory) = {device->total_bytes, free, device->total_bytes - free};
}

void nvmlDeviceGetMemoryInfo_v2(Device device, MemoryV2* memory) {
  require(argument(memory).version == (sizeof(MemoryV2) | 2 << 24), "the structure has another version",
          kVersionMismatch);
  Memory plain{};
  nvmlDeviceGetMemoryInfo(device, &plain);
  *memory = {memory->version, plain.total, 0, plain.free, plain.used};
}

void nvmlDeviceGetMemoryBusWidth(Device device, unsigned* bits) {
  argument(bits) = checked(device).memory_bus_bits;
}

void nvmlDeviceGetCudaComputeCapability(Device device, int* major, int* minor) {
  checked(device);
  const int capability = static_cast<int>(compute_capability());
  argument(major) = capability / 10;
  argument(minor) = capability % 10;
}

// That of NVIDIA's GPUs with the compute capability that we report.
void nvmlDeviceGetArchitecture(Device device, unsigned* architecture) {
  enum : unsigned { kKepler = 2, kMaxwell, kPascal, kVolta, kTuring, kAmpere, kAda, kHopper, kBlackwell };
  constexpr std::pair<unsigned, unsigned> kFirstCapabilities[] = {
      {0, kKepler},  {50, kMaxwell}, {60, kPascal}, {70, kVolta},     {75, kTuring},
      {80, kAmpere}, {89, kAda},     {90, kHopper}, {100, kBlackwell}};
  checked(device);
  for (const auto& [first, name] : kFirstCapabilities) {
    if (compute_capability() >= first) argument(architecture) = name;
  }
}

// The default mode: any number of processes may use the GPU.
void nvmlDeviceGetComputeMode(Device device, int* mode) {
  checked(device);
  argument(mode) = 0;
}

void nvmlDeviceGetMaxClockInfo(Device device, int clock, unsigned* megahertz) {
  require(clock >= kGraphicsClock && clock <= kMemoryClock, "only the compute and memory clocks are known",
          kNotSupported);
  argument(megahertz) = clock == kMemoryClock ? checked(device).memory_clock_mhz : checked(device).clock_mhz;
}

// Only reads and writes go between GPUs, and over PCIe as far as NVML has words for it.
void nvmlDeviceGetP2PStatus(Device device, Device peer, int capability, int* status) {
  enum { kRead, kWrite, kNvLink, kAtomics, kPci };
  enum { kOk = 0, kLacking = 5 };
  const bool reaches = (checked(device).peers >> (&checked(peer) - gpus().data()) % 64 & 1) != 0;
  argument(status) =
      reaches && (capability == kRead || capability == kWrite || capability == kPci) ? kOk : kLacking;
}

}  // namespace transom::nvml

namespace transom::stubs {

const int kNotSupportedCode = nvml::kNotSupported;
const bool kGapsAreOrdinary = true;

void provide(Needs /*needs*/) {
  auto& session = immortal<nvml::Session>();
  const std::lock_guard lock(session.mutex);
  if (session.users == 0) fail(nvml::kUninitialized);
}

int code_of(const ApiError& error) { return error.code(); }

void note_failure(int /*code*/, const char* /*line*/) {}

}  // namespace transom::stubs
