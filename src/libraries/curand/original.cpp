#include "libraries/curand/original.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>

#include <vector>

#include "libraries/common/status.h"
#include "support/files.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::curand {
namespace {

using Folders = std::vector<std::filesystem::path>;

void add_search_path(const std::string& object, Folders& folders) {
  void* handle = dlopen(object.empty() ? nullptr : object.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return;
  Dl_serinfo sizes{};
  if (dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes) == 0) {
    std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof sizes + 1, sizes);
    const Dl_serpath* paths = storage[0].dls_serpath;
    if (dlinfo(handle, RTLD_DI_SERINFO, storage.data()) == 0) {
      for (unsigned index = 0; index < sizes.dls_cnt; ++index) folders.emplace_back(paths[index].dls_name);
    }
  }
  dlclose(handle);
}

// Wherever the loader would have looked, for the program or any of its libraries.
Folders likely_folders() {
  if (const auto chosen = setting("TRANSOM_CURAND")) return *chosen == "off" ? Folders{} : Folders{*chosen};
  std::vector<std::string> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* names) {
        static_cast<std::vector<std::string>*>(names)->emplace_back(object->dlpi_name);
        return 0;
      },
      &objects);
  Folders folders;
  for (const std::string& object : objects) {
    add_search_path(object, folders);
    if (object.starts_with('/')) folders.push_back(std::filesystem::path(object).parent_path());
  }
  folders.emplace_back("/usr/local/cuda/lib64");
  return folders;
}

void* open_original() {
  for (const std::filesystem::path& folder : likely_folders()) {
    const bool is_ours = access((folder / "transom-jit").c_str(), F_OK) == 0;
    const std::filesystem::path path = folder / "libcurand.so.10";
    FileDescriptor file(is_ours ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) continue;
    // Under its own name, the loader hook would hand us ourselves.
    void* library =
        dlopen(text("/proc/self/fd/{}", file.get()).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
    if (library == nullptr) continue;
    // The loader knows it by the descriptor's number, so no other file may come to have that.
    static const FileDescriptor kept = std::move(file);
    log::info(text("using the tables of {}", path.string()));
    return library;
  }
  return nullptr;
}

}  // namespace

void* find_original(const char* name) {
  static void* const library = open_original();
  return library != nullptr ? dlsym(library, name) : nullptr;
}

void check_original(curandStatus_t status) {
  if (status != CURAND_STATUS_SUCCESS) maths::fail_with(status, "NVIDIA's cuRAND refuses the call");
}

OriginalGenerator::OriginalGenerator(curandRngType_t type) {
  const auto create = TRANSOM_ORIGINAL_CURAND(CreateGeneratorHost);
  maths::require_supported(
      create != nullptr,
      "not supported: MTGP32 needs NVIDIA's libcurand.so.10; set TRANSOM_CURAND to its folder");
  check_original(create(&handle_, type));
}

OriginalGenerator::~OriginalGenerator() { TRANSOM_ORIGINAL_CURAND(DestroyGenerator)(handle_); }

}  // namespace transom::curand
