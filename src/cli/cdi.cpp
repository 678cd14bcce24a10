// A Container Device Interface specification, which adds Transom and the GPUs to any container.
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/environment.h"
#include "support/host.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::cli {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr std::string_view kLibrariesInContainer = "/opt/transom/lib/transom";
constexpr std::string_view kCommandInContainer = "/opt/transom/bin/transom";

// In the order of the kernel driver's nodes, which is the order of the devices. A CPU's node has none.
std::vector<std::string> render_nodes(const fs::path& root) {
  std::map<unsigned long, std::string> by_node;
  std::error_code error;
  for (const auto& node : fs::directory_iterator(root / "sys/class/kfd/kfd/topology/nodes", error)) {
    std::ifstream properties(node.path() / "properties");
    for (std::string name, value; properties >> name >> value;) {
      const std::string path = "dev/dri/renderD" + value;
      if (name == "drm_render_minor" && fs::exists(root / path, error))
        by_node[std::stoul(node.path().filename())] = "/" + path;
    }
  }
  std::vector<std::string> paths;
  paths.reserve(by_node.size());
  for (const auto& [node, path] : by_node) paths.push_back(path);
  return paths;
}

Json device_with(const std::string& name, const std::vector<std::string>& render_nodes) {
  Json nodes = Json::array({{{"path", "/dev/kfd"}}});
  for (const std::string& path : render_nodes) nodes.push_back({{"path", path}});
  return {{"name", name}, {"containerEdits", {{"deviceNodes", nodes}}}};
}

// The environment of `transom run`, with the container's paths and nothing else of this process's.
Json container_environment() {
  Variables settings;
  for (const Setting& row : kSettings) {
    if (const auto value = row.flag != nullptr ? environment(row.variable) : std::nullopt)
      settings.emplace_back(row.variable, *value);
  }
  clearenv();
  for (const auto& [name, value] : settings) setenv(name.c_str(), value.c_str(), 1);
  const Variables injected = injected_environment();
  std::map<std::string, std::string> variables(injected.begin(), injected.end());

  // These would replace the image's own. The loader hook finds our libraries, and nvidia-smi is in /usr/bin.
  variables.erase("PATH");
  const std::string folder = variables.extract("LD_LIBRARY_PATH").mapped();
  Json list = Json::array();
  for (const auto& [name, value] : variables) {
    std::vector<std::string> parts = split(value, ':');
    for (std::string& part : parts) {
      if (part.starts_with(folder)) part.replace(0, folder.size(), kLibrariesInContainer);
    }
    list.push_back(text("{}={}", name, join(parts, ":")));
  }
  return list;
}

Json container_mounts() {
  Json mounts = Json::array();
  const auto add = [&](const std::string& host, std::string_view container) {
    mounts.push_back(
        {{"hostPath", host}, {"containerPath", container}, {"options", {"ro", "nosuid", "nodev", "bind"}}});
  };
  add(library_directory(), kLibrariesInContainer);
  add(library_directory() / "bin/nvidia-smi", "/usr/bin/nvidia-smi");
  add(fs::canonical("/proc/self/exe"), kCommandInContainer);
  // A tree that has not been installed has a link to its ROCm, which the container must be able to follow.
  std::error_code error;
  const fs::path rocm = fs::read_symlink(library_directory() / "rocm", error);
  if (rocm.string().starts_with("/usr/lib")) {
    throw std::runtime_error(
        "this Transom uses the system's own libraries, which would hide the image's; use one from `./dev "
        "package`");
  }
  if (!error) add(rocm, rocm.string());
  return mounts;
}

}  // namespace

int write_cdi(const CdiOptions& options) {
  const std::vector<std::string> nodes = render_nodes(options.root);
  const Json emulation{{"env", {"TRANSOM_EMULATE=" + setting("TRANSOM_EMULATE").value_or("gfx1100")}}};
  Json devices = Json::array();
  for (size_t index = 0; index < nodes.size(); ++index)
    devices.push_back(device_with(std::to_string(index), {nodes[index]}));
  if (nodes.empty()) log::warning("no AMD GPU, so the device 'all' is an emulated one");
  devices.push_back(nodes.empty() ? Json{{"name", "all"}, {"containerEdits", emulation}}
                                  : device_with("all", nodes));
  devices.push_back({{"name", "emulated"}, {"containerEdits", emulation}});

  unsetenv("TRANSOM_EMULATE");
  const Json specification{
      {"cdiVersion", "0.5.0"},
      {"kind", "transom/gpu"},
      {"devices", devices},
      {"containerEdits", {{"env", container_environment()}, {"mounts", container_mounts()}}}};
  write_output(options.output, specification.dump(2) + "\n");
  return 0;
}

}  // namespace transom::cli
