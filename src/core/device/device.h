#pragma once
#include <array>
#include <string>

#include "core/device/platform.h"

namespace transom::core {

inline constexpr uint32_t kWarpSize = 32;
inline constexpr uint32_t kMaxBlockThreads = 1024;
inline constexpr std::array<uint32_t, 3> kMaxBlock{1024, 1024, 64};
inline constexpr std::array<uint32_t, 3> kMaxGrid{0x7fffffff, 65535, 65535};
inline constexpr size_t kMaxParameterBytes = 32764;
// More shared memory than this needs the function's opt-in, as on NVIDIA's GPUs.
inline constexpr uint32_t kDefaultSharedBytes = 48 << 10;
// The scratch that every one of our GPUs can give each lane.
inline constexpr uint32_t kMaxStackBytes = 127 << 10;

// What CUDA calls a multiprocessor: the unit that holds a whole workgroup. On RDNA that is two CUs.
struct Multiprocessors {
  uint32_t count;
  uint32_t simds;
  uint32_t waves;
  uint32_t blocks;
  uint32_t shared_bytes;
  uint32_t registers;
};

class Device {
 public:
  Device(int ordinal, const hsa::Gpu& gpu);

  std::string pci_bus_id() const;
  int attribute(CUdevice_attribute attribute) const;
  bool can_access_peer(const Device& peer) const;

  const int ordinal;
  const hsa::Gpu& gpu;
  const uint32_t wave_size;
  const uint32_t shared_bytes_per_block;
  const Multiprocessors multiprocessors;
};

}  // namespace transom::core
