#include "hsa/system.h"

#include <algorithm>
#include <array>
#include <optional>

#include "hsa/call.h"
#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/lifetime.h"
#include "support/settings.h"

namespace transom::hsa {
namespace {

template <class T>
T agent_info(hsa_agent_t agent, int attribute) {
  T value{};
  ROCR_CHECKED(hsa_agent_get_info, agent, static_cast<hsa_agent_info_t>(attribute), &value);
  return value;
}

std::string agent_text(hsa_agent_t agent, int attribute) {
  return agent_info<std::array<char, 65>>(agent, attribute).data();
}

template <class T>
T pool_info(hsa_amd_memory_pool_t pool, hsa_amd_memory_pool_info_t attribute) {
  T value{};
  ROCR_CHECKED(hsa_amd_memory_pool_get_info, pool, attribute, &value);
  return value;
}

template <class T>
hsa_status_t collect(T item, void* list) {
  static_cast<std::vector<T>*>(list)->push_back(item);
  return HSA_STATUS_SUCCESS;
}

std::optional<hsa_amd_memory_pool_t> find_pool(hsa_agent_t agent, uint32_t wanted, uint32_t unwanted = 0) {
  for (const hsa_amd_memory_pool_t pool : pools_of(agent)) {
    if (pool_info<hsa_amd_segment_t>(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT) != HSA_AMD_SEGMENT_GLOBAL)
      continue;
    if (!pool_info<bool>(pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED)) continue;
    const auto flags = pool_info<uint32_t>(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS);
    if ((flags & wanted) != 0 && (flags & unwanted) == 0) return pool;
  }
  return std::nullopt;
}

bool has_host_atomics(const Gpu& gpu, hsa_amd_memory_pool_t host_memory) {
  const auto read = [&](hsa_amd_agent_memory_pool_info_t attribute, void* value) {
    ROCR_CHECKED(hsa_amd_agent_memory_pool_get_info, gpu.agent, host_memory, attribute, value);
  };
  uint32_t hops = 0;
  read(HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS, &hops);
  if (gpu.is_integrated || hops == 0) return true;
  std::vector<hsa_amd_memory_pool_link_info_t> links(hops);
  read(HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, links.data());
  return std::ranges::all_of(
      links, [](const auto& link) { return link.atomic_support_32bit && link.atomic_support_64bit; });
}

Gpu describe_gpu(hsa_agent_t agent, hsa_amd_memory_pool_t memory) {
  const auto number = [&](int attribute) { return agent_info<uint32_t>(agent, attribute); };
  // ROCr before 6.2 lacks this attribute.
  std::array<uint8_t, 8> properties{};
  ROCR(hsa_agent_get_info)(agent, static_cast<hsa_agent_info_t>(HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES),
                           &properties);
  return {
      .agent = agent,
      .memory = memory,
      .isa = agent_text(agent, HSA_AGENT_INFO_NAME),
      .product = agent_text(agent, HSA_AMD_AGENT_INFO_PRODUCT_NAME),
      .unique_id = agent_text(agent, HSA_AMD_AGENT_INFO_UUID),
      .memory_bytes = pool_info<size_t>(memory, HSA_AMD_MEMORY_POOL_INFO_SIZE),
      .chip_id = number(HSA_AMD_AGENT_INFO_CHIP_ID),
      .pci_domain = number(HSA_AMD_AGENT_INFO_DOMAIN),
      .pci_location = number(HSA_AMD_AGENT_INFO_BDFID),
      .compute_units = number(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT),
      .simds_per_unit = number(HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU),
      .waves_per_unit = number(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU),
      .clock_mhz = number(HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY),
      .memory_clock_mhz = number(HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY),
      .memory_bus_bits = number(HSA_AMD_AGENT_INFO_MEMORY_WIDTH),
      .l2_cache_bytes = agent_info<std::array<uint32_t, 4>>(agent, HSA_AGENT_INFO_CACHE_SIZE)[1],
      .is_integrated = hsa_flag_isset64(properties.data(), HSA_AMD_MEMORY_PROPERTY_AGENT_IS_APU),
      .has_copy_engines =
          number(HSA_AMD_AGENT_INFO_NUM_SDMA_ENG) != 0 && environment("HSA_ENABLE_SDMA") != "0",
  };
}

const HostNode& nearest_host(const Gpu& gpu, const std::vector<HostNode>& hosts) {
  hsa_agent_t nearest{};
  ROCR(hsa_agent_get_info)(gpu.agent, static_cast<hsa_agent_info_t>(HSA_AMD_AGENT_INFO_NEAREST_CPU),
                           &nearest);
  const auto found =
      std::ranges::find(hosts, nearest.handle, [](const HostNode& node) { return node.agent.handle; });
  return found != hosts.end() ? *found : hosts.front();
}

// Unless a handler reports success, ROCr aborts the process.
hsa_status_t on_system_event(const hsa_amd_event_t* event, void* handler) {
  if (event->event_type != HSA_AMD_GPU_MEMORY_FAULT_EVENT) return HSA_STATUS_ERROR;
  reinterpret_cast<FaultHandler>(handler)(event->memory_fault.agent, event->memory_fault.virtual_address);
  return HSA_STATUS_SUCCESS;
}

}  // namespace

uint64_t Gpu::free_bytes() const { return agent_info<uint64_t>(agent, HSA_AMD_AGENT_INFO_MEMORY_AVAIL); }

bool Gpu::can_reach_memory_of(const Gpu& owner) const {
  hsa_amd_memory_pool_access_t access{};
  ROCR_CHECKED(hsa_amd_agent_memory_pool_get_info, agent, owner.memory, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS,
               &access);
  return access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
}

void start(void* rocr, FaultHandler on_fault) {
  use_library(rocr);
  check(ROCR(hsa_init)(), "hsa_init");
  // HIP in the same process shuts ROCr down at exit even if its own start failed. ROCr counts its users.
  check(ROCR(hsa_init)(), "hsa_init");
  ROCR_CHECKED(hsa_amd_register_system_event_handler, on_system_event, reinterpret_cast<void*>(on_fault));
  auto& found = immortal<System>();
  ROCR_CHECKED(hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &found.ticks_per_second);
  ROCR(hsa_system_get_info)(HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR, &found.extension_minor);
  ROCR(hsa_system_get_info)(HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED, &found.has_svm);
  std::vector<hsa_agent_t> agents;
  ROCR_CHECKED(hsa_iterate_agents, collect<hsa_agent_t>, &agents);
  for (const hsa_agent_t agent : agents) {
    const auto type = agent_info<hsa_device_type_t>(agent, HSA_AGENT_INFO_DEVICE);
    if (type == HSA_DEVICE_TYPE_GPU) {
      const auto memory = find_pool(agent, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);
      if (memory) found.gpus.push_back(describe_gpu(agent, *memory));
    } else if (type == HSA_DEVICE_TYPE_CPU) {
      constexpr auto kKernarg = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
      const auto kernarg = find_pool(agent, kKernarg);
      if (!kernarg) continue;  // A NUMA node without memory.
      found.hosts.push_back(
          {agent, agent_info<uint32_t>(agent, HSA_AMD_AGENT_INFO_DRIVER_NODE_ID),
           find_pool(agent, HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED, kKernarg).value_or(*kernarg),
           *kernarg});
    }
  }
  require(!found.hosts.empty(), "ROCr reports no host memory that a GPU can use", CUDA_ERROR_NO_DEVICE);
  for (Gpu& gpu : found.gpus) {
    gpu.host = &nearest_host(gpu, found.hosts);
    gpu.has_host_atomics = has_host_atomics(gpu, gpu.host->memory);
  }
}

const System& system() { return immortal<System>(); }

std::vector<hsa_amd_memory_pool_t> pools_of(hsa_agent_t agent) {
  std::vector<hsa_amd_memory_pool_t> pools;
  ROCR_CHECKED(hsa_amd_agent_iterate_memory_pools, agent, collect<hsa_amd_memory_pool_t>, &pools);
  return pools;
}

}  // namespace transom::hsa
