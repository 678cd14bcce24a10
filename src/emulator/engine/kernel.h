// Kernels, as their descriptors in GPU memory define them.
#pragma once
#include <memory>
#include <unordered_map>

#include "emulator/isa/program.h"

namespace transom::emulator {

struct KernelDescriptor {
  u32 group_segment_size;
  u32 private_segment_size;
  u32 kernarg_size;
  u32 reserved0;
  i64 entry_offset;
  std::array<u32, 5> reserved1;
  u32 resources3;
  u32 resources1;
  u32 resources2;
  u16 properties;
  u16 preload;
  u32 reserved2;

  bool operator==(const KernelDescriptor&) const = default;
  // Where they come from a file of limited size. Elsewhere the field is reserved.
  unsigned scalar_registers() const { return ((resources1 >> 6 & 15) + 1) * 8; }
  bool is_in_wgp_mode() const { return (resources1 >> 29 & 1) != 0; }
  bool uses_scratch() const { return (resources2 & 1) != 0; }
};
static_assert(sizeof(KernelDescriptor) == 64);

struct Kernel {
  Kernel(const GpuModel& model, u64 address, Tlb& tlb);

  const KernelDescriptor descriptor;
  const std::string name;
  unsigned preloaded_dwords = 0;
  u64 entry = 0;
  Program program;
};

class KernelCache {
 public:
  // Throws PageFault if there is no descriptor at the address.
  std::shared_ptr<Kernel> find(const GpuModel& model, u64 address, Tlb& tlb);
  // The instruction cache has been flushed: any code may have changed.
  void invalidate(Tlb& tlb);

 private:
  struct Entry {
    std::shared_ptr<Kernel> kernel;
    bool verified = false;
  };

  std::unordered_map<u64, Entry> entries_;
};

}  // namespace transom::emulator
