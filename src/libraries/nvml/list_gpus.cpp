// transom-gpus: writes a 64-bit length, and then a GpuRecord for each usable GPU.
#include "core/device/gpu_list.h"
#include "core/device/platform.h"
#include "libraries/nvml/inventory.h"
#include "support/files.h"
#include "support/log.h"

namespace transom::nvml {
namespace {

GpuRecord record_of(const hsa::Gpu& gpu) {
  GpuRecord record{.uuid = core::uuid_of(gpu),
                   .total_bytes = gpu.memory_bytes,
                   .free_bytes = std::min(gpu.free_bytes(), gpu.memory_bytes),
                   .pci_domain = gpu.pci_domain,
                   .pci_location = gpu.pci_location,
                   .chip_id = gpu.chip_id,
                   .clock_mhz = gpu.clock_mhz,
                   .memory_clock_mhz = gpu.memory_clock_mhz,
                   .memory_bus_bits = gpu.memory_bus_bits};
  core::name_of(gpu).copy(record.name.data(), record.name.size() - 1);
  core::uuid_text(record.uuid).copy(record.uuid_text.data(), record.uuid_text.size() - 1);
  return record;
}

void write_records() {
  const core::Platform platform = core::choose_platform();
  core::start_platform(platform, [](hsa_agent_t, uint64_t) {});
  auto gpus = core::in_device_order(hsa::system().gpus);
  std::erase_if(gpus, [](const hsa::Gpu* gpu) { return core::why_unusable(*gpu).has_value(); });
  std::vector<GpuRecord> records;
  for (const hsa::Gpu* gpu : gpus) {
    GpuRecord& record = records.emplace_back(record_of(*gpu));
    record.is_emulated = !platform.emulated_gpus.empty();
    for (size_t peer = 0; peer < std::min<size_t>(gpus.size(), 64); ++peer)
      record.peers |= uint64_t{gpus[peer] == gpu || gpu->can_reach_memory_of(*gpus[peer])} << peer;
  }
  const uint64_t size = records.size() * sizeof(GpuRecord);
  write_all(STDOUT_FILENO, {reinterpret_cast<const char*>(&size), sizeof size}, "the list");
  write_all(STDOUT_FILENO, {reinterpret_cast<const char*>(records.data()), size}, "the list");
}

}  // namespace
}  // namespace transom::nvml

int main() {
  unsetenv("TRANSOM_STATS");
  try {
    transom::nvml::write_records();
    return 0;
  } catch (const std::exception& error) {
    transom::log::error(error.what());
    return 1;
  }
}
