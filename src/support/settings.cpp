#include "support/settings.h"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <unistd.h>

#include <cstdlib>

namespace transom {

std::optional<std::string> setting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool is_switched_on(const char* name) { return setting(name).value_or("0") != "0"; }

unsigned usable_cpus() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus)
                                                       : std::max(1L, sysconf(_SC_NPROCESSORS_ONLN));
}

std::filesystem::path library_directory() {
  Dl_info symbol;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&library_directory), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  if (object != nullptr && *object->l_name != '\0') {
    return std::filesystem::canonical(object->l_name).parent_path();
  }
  const auto folder = std::filesystem::canonical("/proc/self/exe").parent_path();
  return std::filesystem::exists(folder / "transom-jit") ? folder : folder.parent_path() / "lib/transom";
}

std::optional<std::filesystem::path> cache_directory() {
  if (auto chosen = setting("TRANSOM_CACHE_DIR")) return *chosen;
  if (auto xdg = setting("XDG_CACHE_HOME")) return std::filesystem::path(*xdg) / "transom";
  if (auto home = setting("HOME")) return std::filesystem::path(*home) / ".cache/transom";
  return std::nullopt;
}

}  // namespace transom
