// Applications use NVML to count GPUs before they fork or set CUDA_VISIBLE_DEVICES. So it must see every GPU
// and must not start ROCr here: it asks transom-gpus, in a process of its own.
#pragma once
#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "stubs/cuda_driver.h"

namespace transom::nvml {

// transom-gpus writes one of these for each GPU that Transom can use.
struct GpuRecord {
  std::array<char, 96> name;
  std::array<char, 48> uuid_text;
  CUuuid uuid;
  uint64_t total_bytes;
  uint64_t free_bytes;
  uint32_t pci_domain;
  uint32_t pci_location;
  uint32_t chip_id;
  uint32_t clock_mhz;
  uint32_t memory_clock_mhz;
  uint32_t memory_bus_bits;
  uint64_t peers;  // A bit for each GPU whose memory it can reach.
  bool is_emulated;
};

std::vector<GpuRecord> list_gpus();
// Only where this process has started CUDA itself. An emulated GPU's memory is known to no other.
std::optional<uint64_t> free_bytes_from_cuda(const GpuRecord& gpu);
uint64_t free_bytes_now(const GpuRecord& gpu);
// What the driver reports in this process.
unsigned compute_capability();

}  // namespace transom::nvml
