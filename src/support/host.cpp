#include "support/host.h"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <unistd.h>

#include "support/settings.h"

namespace transom {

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
  if (auto xdg = environment("XDG_CACHE_HOME")) return std::filesystem::path(*xdg) / "transom";
  if (auto home = environment("HOME")) return std::filesystem::path(*home) / ".cache/transom";
  return std::nullopt;
}

}  // namespace transom
