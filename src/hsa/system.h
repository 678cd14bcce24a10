// The agents and memory pools that ROCr reports.
#pragma once
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <string>
#include <vector>

namespace transom::hsa {

// One of the host's NUMA nodes that has memory.
struct HostNode {
  hsa_agent_t agent;
  uint32_t number;
  hsa_amd_memory_pool_t memory;  // Fine-grained.
  hsa_amd_memory_pool_t kernarg_memory;
};

struct Gpu {
  hsa_agent_t agent;
  hsa_amd_memory_pool_t memory;  // Coarse-grained.
  std::string isa;               // "gfx1100"
  std::string product;
  std::string unique_id;  // "GPU-" and 16 hex digits, or "GPU-XX" where the GPU has none.
  uint64_t memory_bytes;
  uint32_t chip_id;
  uint32_t pci_domain;
  uint32_t pci_location;  // Bus << 8 | device << 3 | function.
  uint32_t compute_units;
  uint32_t simds_per_unit;
  uint32_t waves_per_unit;
  uint32_t clock_mhz;
  uint32_t memory_clock_mhz;
  uint32_t memory_bus_bits;
  uint32_t l2_cache_bytes;
  bool is_integrated;
  bool has_host_atomics;  // Its link to the host's memory carries them.
  bool has_copy_engines;
  const HostNode* host;  // The nearest.

  uint64_t free_bytes() const;
  bool can_reach_memory_of(const Gpu& owner) const;
};

struct System {
  std::vector<HostNode> hosts;
  bool has_svm;
  uint64_t ticks_per_second;
  uint16_t extension_minor;  // The 6 of version 1.6 of AMD's extensions.
  std::vector<Gpu> gpus;
};

// Called on one of ROCr's threads when a kernel touches memory that is not mapped for it.
using FaultHandler = void (*)(hsa_agent_t gpu, uint64_t address);

// Initialises the ROCr that dlopen returned. It is never shut down.
void start(void* rocr, FaultHandler on_fault);
const System& system();
std::vector<hsa_amd_memory_pool_t> pools_of(hsa_agent_t agent);

}  // namespace transom::hsa
