#include "core/device/kernel_driver.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "support/text.h"

namespace transom::core {
namespace {

std::string why_not_open(const std::string& device) {
  if (access(device.c_str(), R_OK | W_OK) == 0) return "";
  return errno == EACCES ? text("this user may not open {}; join the group that owns it", device)
                         : text("{} is not available; give the container /dev/kfd and /dev/dri", device);
}

}  // namespace

KernelDriver look_at_kernel_driver() {
  KernelDriver driver;
  bool has_open_gpu = false;
  std::string why_render_node_is_closed;
  std::error_code error;
  for (const auto& node : std::filesystem::directory_iterator("/sys/class/kfd/kfd/topology/nodes", error)) {
    std::map<std::string, uint64_t> properties;
    std::ifstream file(node.path() / "properties");
    for (std::string name; file >> name;) file >> properties[name];
    // The driver hides the properties of a GPU that the process's cgroup denies it.
    const bool is_hidden = properties.empty();
    const uint64_t version = properties["gfx_target_version"];  // 90010 for gfx90a, and 0 for a CPU.
    if (version == 0 && !is_hidden) continue;
    const std::string why = why_not_open(
        is_hidden ? "/dev/dri/renderD*" : text("/dev/dri/renderD{}", properties["drm_render_minor"]));
    if (!is_hidden)
      driver.isas.push_back(text("gfx{}{:x}{:x}", version / 10000, version / 100 % 100, version % 100));
    has_open_gpu |= why.empty();
    if (!why.empty()) why_render_node_is_closed = why;
  }
  const bool has_gpu = has_open_gpu || !why_render_node_is_closed.empty();
  if (!has_gpu && access("/dev/kfd", F_OK) != 0) {
    driver.why_no_gpu = "there is no /dev/kfd";
  } else if (std::string why = why_not_open("/dev/kfd"); !why.empty()) {
    driver.why_closed = std::move(why);
  } else if (!has_gpu) {
    driver.why_no_gpu = "the amdgpu driver has found no GPU";
  } else if (!has_open_gpu) {
    driver.why_closed = why_render_node_is_closed;
  }
  return driver;
}

}  // namespace transom::core
