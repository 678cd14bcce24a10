#include <climits>

#include "core/device.h"
#include "core/platform.h"
#include "support/api_error.h"
#include "support/text.h"

namespace transom::core {
namespace {

#define ATTRIBUTE(name) CU_DEVICE_ATTRIBUTE_##name

// Every attribute that is listed neither here nor in Device::attribute is a feature that we lack: 0.
constexpr std::pair<CUdevice_attribute, int> kFixedAttributes[] = {
    {ATTRIBUTE(MAX_THREADS_PER_BLOCK), kMaxBlockThreads},
    {ATTRIBUTE(MAX_BLOCK_DIM_X), kMaxBlock[0]},
    {ATTRIBUTE(MAX_BLOCK_DIM_Y), kMaxBlock[1]},
    {ATTRIBUTE(MAX_BLOCK_DIM_Z), kMaxBlock[2]},
    {ATTRIBUTE(MAX_GRID_DIM_X), kMaxGrid[0]},
    {ATTRIBUTE(MAX_GRID_DIM_Y), kMaxGrid[1]},
    {ATTRIBUTE(MAX_GRID_DIM_Z), kMaxGrid[2]},
    {ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK), kDefaultSharedBytes},
    {ATTRIBUTE(MAX_REGISTERS_PER_BLOCK), 64 << 10},
    {ATTRIBUTE(TOTAL_CONSTANT_MEMORY), 64 << 10},
    {ATTRIBUTE(WARP_SIZE), kWarpSize},
    {ATTRIBUTE(MAX_PITCH), INT_MAX},
    {ATTRIBUTE(TEXTURE_ALIGNMENT), 512},
    {ATTRIBUTE(TEXTURE_PITCH_ALIGNMENT), 32},
    {ATTRIBUTE(SURFACE_ALIGNMENT), 512},
    {ATTRIBUTE(GPU_OVERLAP), 1},
    {ATTRIBUTE(ASYNC_ENGINE_COUNT), 2},
    {ATTRIBUTE(CAN_MAP_HOST_MEMORY), 1},
    {ATTRIBUTE(CONCURRENT_KERNELS), 1},
    {ATTRIBUTE(UNIFIED_ADDRESSING), 1},
    {ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED), 1},
    {ATTRIBUTE(GLOBAL_L1_CACHE_SUPPORTED), 1},
    {ATTRIBUTE(LOCAL_L1_CACHE_SUPPORTED), 1},
    {ATTRIBUTE(MANAGED_MEMORY), 1},
    {ATTRIBUTE(CONCURRENT_MANAGED_ACCESS), 1},
    {ATTRIBUTE(DIRECT_MANAGED_MEM_ACCESS_FROM_HOST), 1},
    {ATTRIBUTE(COMPUTE_PREEMPTION_SUPPORTED), 1},
    {ATTRIBUTE(COOPERATIVE_LAUNCH), 1},
    {ATTRIBUTE(HOST_REGISTER_SUPPORTED), 1},
    {ATTRIBUTE(CAN_USE_STREAM_MEM_OPS_V1), 1},
    {ATTRIBUTE(CAN_USE_64_BIT_STREAM_MEM_OPS_V1), 1},
    {ATTRIBUTE(CAN_USE_STREAM_WAIT_VALUE_NOR_V1), 1},
    {ATTRIBUTE(CAN_USE_64_BIT_STREAM_MEM_OPS), 1},
    {ATTRIBUTE(CAN_USE_STREAM_WAIT_VALUE_NOR), 1},
    {ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED), 1},
    {ATTRIBUTE(HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED), 1},
    {ATTRIBUTE(MEMORY_POOLS_SUPPORTED), 1},
    {ATTRIBUTE(HOST_MEMORY_POOLS_SUPPORTED), 1},
    {ATTRIBUTE(MEMPOOL_SUPPORTED_HANDLE_TYPES), CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR},
    {ATTRIBUTE(IPC_EVENT_SUPPORTED), 1},
    {ATTRIBUTE(MEM_SYNC_DOMAIN_COUNT), 1},
    {ATTRIBUTE(NUMA_ID), -1},
};

}  // namespace

int Device::attribute(CUdevice_attribute attribute) const {
  if (attribute <= 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX) {
    fail(kInvalidValue, text("{} is not a device attribute", static_cast<int>(attribute)));
  }
  switch (attribute) {
    case ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR): return compute_capability() / 10;
    case ATTRIBUTE(COMPUTE_CAPABILITY_MINOR): return compute_capability() % 10;
    case ATTRIBUTE(MULTIPROCESSOR_COUNT): return multiprocessors.count;
    case ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR): return multiprocessors.waves * wave_size;
    case ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR): return multiprocessors.blocks;
    case ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR): return multiprocessors.shared_bytes;
    case ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR): return multiprocessors.registers;
    case ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN): return shared_bytes_per_block;
    case ATTRIBUTE(CLOCK_RATE): return gpu.clock_mhz * 1000;
    case ATTRIBUTE(MEMORY_CLOCK_RATE): return gpu.memory_clock_mhz * 1000;
    case ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH): return gpu.memory_bus_bits;
    case ATTRIBUTE(L2_CACHE_SIZE): return gpu.l2_cache_bytes;
    case ATTRIBUTE(INTEGRATED): return gpu.is_integrated ? 1 : 0;
    case ATTRIBUTE(PCI_DOMAIN_ID): return gpu.pci_domain;
    case ATTRIBUTE(PCI_BUS_ID): return gpu.pci_location >> 8 & 0xff;
    case ATTRIBUTE(PCI_DEVICE_ID): return gpu.pci_location >> 3 & 0x1f;
    case ATTRIBUTE(GPU_PCI_DEVICE_ID): return gpu.chip_id << 16 | 0x1002;
    case ATTRIBUTE(MULTI_GPU_BOARD_GROUP_ID): return ordinal;
    case ATTRIBUTE(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO): return wave_size == kWarpSize ? 32 : 1;
    default: break;
  }
  const auto* fixed =
      std::ranges::find(kFixedAttributes, attribute, &std::pair<CUdevice_attribute, int>::first);
  return fixed == std::end(kFixedAttributes) ? 0 : fixed->second;
}

#undef ATTRIBUTE

}  // namespace transom::core
