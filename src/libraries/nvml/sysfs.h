// What amdgpu and amdkfd say about a GPU in sysfs. Any file may be missing, or fail while the GPU sleeps.
#pragma once
#include <filesystem>
#include <map>

#include "libraries/nvml/inventory.h"

namespace transom::nvml {

class Sysfs {
 public:
  explicit Sysfs(const GpuRecord& gpu);

  // Of a file of the PCI device, or else of its hardware monitor.
  std::optional<std::string> line(const char* name) const;
  // The number at its start, as in "16.0 GT/s PCIe".
  std::optional<uint64_t> number(const char* name) const;
  // The bytes of VRAM that each process holds, by its id. Empty if the kernel driver has no such list.
  std::optional<std::map<unsigned, uint64_t>> processes() const;

 private:
  const GpuRecord& gpu_;
  std::filesystem::path root_;  // Empty if there is none.
};

}  // namespace transom::nvml
