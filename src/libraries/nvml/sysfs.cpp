#include "libraries/nvml/sysfs.h"

#include <charconv>
#include <fstream>

#include "support/settings.h"
#include "support/text.h"

namespace transom::nvml {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> first_line(const fs::path& path) {
  std::ifstream file(path);
  std::string line;
  return std::getline(file, line) ? std::optional(line) : std::nullopt;
}

std::optional<uint64_t> leading_number(const std::optional<std::string>& line) {
  uint64_t value = 0;
  if (!line || std::from_chars(line->data(), line->data() + line->size(), value).ec != std::errc{})
    return std::nullopt;
  return value;
}

fs::directory_iterator entries_of(const fs::path& folder) {
  std::error_code missing;
  return {folder, missing};
}

}  // namespace

// An emulated GPU's address may be that of any real device.
Sysfs::Sysfs(const GpuRecord& gpu)
    : gpu_(gpu), root_(gpu.is_emulated ? setting("TRANSOM_EMULATOR_SYSFS").value_or("") : "/sys") {}

std::optional<std::string> Sysfs::line(const char* name) const {
  if (root_.empty()) return std::nullopt;
  const uint32_t place = gpu_.pci_location;
  const fs::path device =
      root_ / text("bus/pci/devices/{:04x}:{:02x}:{:02x}.0", gpu_.pci_domain, place >> 8, place >> 3 & 0x1f);
  std::optional<std::string> found = first_line(device / name);
  for (const auto& monitor : entries_of(device / "hwmon")) {
    if (!found) found = first_line(monitor.path() / name);
  }
  return found;
}

std::optional<uint64_t> Sysfs::number(const char* name) const { return leading_number(line(name)); }

std::optional<std::map<unsigned, uint64_t>> Sysfs::processes() const {
  if (root_.empty()) return std::nullopt;
  for (const auto& node : entries_of(root_ / "class/kfd/kfd/topology/nodes")) {
    std::map<std::string, std::string> properties;
    std::ifstream file(node.path() / "properties");
    for (std::string name; file >> name;) file >> properties[name];
    const uint64_t id = leading_number(first_line(node.path() / "gpu_id")).value_or(0);
    if (id == 0 || leading_number(properties["location_id"]) != gpu_.pci_location ||
        leading_number(properties["domain"]) != gpu_.pci_domain)
      continue;
    std::map<unsigned, uint64_t> found;
    for (const auto& process : entries_of(root_ / "class/kfd/kfd/proc")) {
      const uint64_t bytes = leading_number(first_line(process.path() / text("vram_{}", id))).value_or(0);
      const auto pid = leading_number(process.path().filename());
      if (pid && bytes != 0) found[*pid] = bytes;
    }
    return found;
  }
  return std::nullopt;
}

}  // namespace transom::nvml
