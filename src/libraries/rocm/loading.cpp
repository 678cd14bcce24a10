#include "libraries/rocm/loading.h"

#include <dlfcn.h>

#include <filesystem>
#include <mutex>

#include "libraries/rocm/process_wide.h"
#include "libraries/rocm/redirect.h"
#include "support/imports.h"
#include "support/log.h"
#include "support/settings.h"

namespace transom::rocm {
namespace {

namespace fs = std::filesystem;

struct Library {
  std::string_view prefix;  // Of its functions.
  const char* stem;
  std::vector<const char*> versions;  // Those of ROCm 7 and 6.
  const char* kernels_variable = nullptr;
  std::once_flag opened;
  void* handle = nullptr;
};

// Handles that one HIP has made mean nothing to another.
bool adopt_hip_of(void* library) {
  void* first = nullptr;
  return hip_scope.compare_exchange_strong(first, library) ||
         dlsym(first, "hipGetDevice") == dlsym(library, "hipGetDevice");
}

// The driver has loaded ROCr by now, so HIP binds to that copy.
void* open(const Library& wanted) {
  const auto chosen = setting("TRANSOM_ROCBLAS");
  if (chosen == "off") return nullptr;
  const std::string installed = environment("ROCM_PATH").value_or("/opt/rocm") + "/lib/";
  for (const std::string& folder :
       chosen ? std::vector{*chosen + "/"} : std::vector<std::string>{installed, ""}) {
    for (const char* version : wanted.versions) {
      const std::string file = text("{}lib{}.so.{}", folder, wanted.stem, version);
      void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
      if (library == nullptr || !adopt_hip_of(library)) {
        log::debug(library == nullptr ? dlerror() : text("{} needs another HIP", file));
        continue;
      }
      log::info(text("using {}", file));
      replace_imports(library, redirected_function);
      return library;
    }
  }
  if (chosen && wanted.prefix == "rocblas_")
    log::warning("TRANSOM_ROCBLAS has no usable librocblas; using the built-in kernels");
  return nullptr;
}

Library* library_of(std::string_view function) {
  static auto& libraries = *new std::array<Library, 5>{{
      {"rocblas_", "rocblas", {"5", "4"}, "ROCBLAS_TENSILE_LIBPATH"},
      {"rocsolver_", "rocsolver", {"0"}},
      {"hipblasLt", "hipblaslt", {"1", "0"}, "HIPBLASLT_TENSILE_LIBPATH"},
      {"rocfft_", "rocfft", {"0"}},
      {"miopen", "MIOpen", {"1"}},
  }};
  const auto found =
      std::ranges::find_if(libraries, [&](const Library& each) { return function.starts_with(each.prefix); });
  return found == libraries.end() ? nullptr : &*found;
}

// AMD's packages keep the kernels in rocblas/library beside the library, and Debian's in
// rocblas/VERSION/library.
fs::path kernel_folder(const char* function) {
  const Library& library = *library_of(function);
  if (const auto chosen = environment(library.kernels_variable)) return *chosen;
  Dl_info found{};
  if (dladdr(find_function(function), &found) == 0) return {};
  std::error_code error;
  return fs::canonical(found.dli_fname, error).parent_path() / library.stem;
}

}  // namespace

void* find_function(const char* name) {
  Library* library = library_of(name);
  if (library != nullptr) std::call_once(library->opened, [&] { library->handle = open(*library); });
  void* scope = library != nullptr ? library->handle : hip_scope.load();
  return scope == nullptr ? nullptr : dlsym(scope, name);
}

// The index is TensileLibrary_lazy_gfx1100.dat, or a variation on that.
bool has_tensile_kernels(const char* function, std::string_view isa) {
  std::error_code error;
  for (fs::recursive_directory_iterator
           file(kernel_folder(function), fs::directory_options::follow_directory_symlink, error),
       end;
       !error && file != end; file.increment(error)) {
    const std::string name = file->path().filename();
    if (name.starts_with(text("TensileLibrary_lazy_{}.", isa)) ||
        name.starts_with(text("TensileLibrary_{}.", isa)))
      return true;
  }
  return false;
}

}  // namespace transom::rocm
