#include "core/device/device.h"

#include <cstring>

#include "ptx-jit/client/translator.h"
#include "support/text.h"

namespace transom::core {
namespace {

Multiprocessors multiprocessors_of(const hsa::Gpu& gpu, const jit::Gpu& target) {
  constexpr uint32_t kBarriersPerUnit = 16;
  constexpr uint32_t kLeastRegistersPerUnit = 64 << 10;
  const uint32_t units = target.wave_size == kWarpSize ? 2 : 1;
  return {.count = std::max(gpu.compute_units / units, 1U),
          .simds = gpu.simds_per_unit * units,
          .waves = gpu.waves_per_unit * units,
          .blocks = kBarriersPerUnit * units,
          .shared_bytes = target.shared_bytes * units,
          .registers = kLeastRegistersPerUnit * units};
}

}  // namespace

Device::Device(int ordinal, const hsa::Gpu& gpu)
    : ordinal(ordinal),
      gpu(gpu),
      wave_size(jit::find_gpu(gpu.isa)->wave_size),
      shared_bytes_per_block(jit::find_gpu(gpu.isa)->shared_bytes),
      multiprocessors(multiprocessors_of(gpu, *jit::find_gpu(gpu.isa))) {}

std::string Device::pci_bus_id() const {
  return text("{:04X}:{:02X}:{:02X}.{:X}", gpu.pci_domain, gpu.pci_location >> 8 & 0xff,
              gpu.pci_location >> 3 & 0x1f, gpu.pci_location & 7);
}

bool Device::can_access_peer(const Device& peer) const {
  return &peer != this && gpu.can_reach_memory_of(peer.gpu);
}

}  // namespace transom::core
