#include "libraries/rocm/loading.h"

#include <dlfcn.h>

#include <filesystem>

#include "libraries/rocm/watch.h"
#include "support/imports.h"
#include "support/log.h"
#include "support/settings.h"

namespace transom::rocm {
namespace {

namespace fs = std::filesystem;

// The driver has loaded ROCr by now, so HIP binds to that copy.
void* open_rocm(const char* stem, std::initializer_list<const char*> versions) {
  const auto chosen = setting("TRANSOM_ROCBLAS");
  if (chosen == "off") return nullptr;
  const std::string installed = environment("ROCM_PATH").value_or("/opt/rocm") + "/lib/";
  for (const std::string& folder :
       chosen ? std::vector{*chosen + "/"} : std::vector<std::string>{installed, ""}) {
    for (const char* version : versions) {
      const std::string file = text("{}lib{}.so.{}", folder, stem, version);
      if (void* library = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
        log::info(text("using {}", file));
        replace_imports(library, watching_function);
        return library;
      }
      log::debug(dlerror());
    }
  }
  if (chosen) log::warning(text("TRANSOM_ROCBLAS has no usable lib{}; using the built-in kernels", stem));
  return nullptr;
}

// AMD's packages keep the kernels in rocblas/library beside the library, and Debian's in
// rocblas/VERSION/library.
fs::path kernel_folder() {
  if (const auto chosen = environment("ROCBLAS_TENSILE_LIBPATH")) return *chosen;
  Dl_info library{};
  if (dladdr(find_rocm_function("rocblas_create_handle"), &library) == 0) return {};
  std::error_code error;
  return fs::canonical(library.dli_fname, error).parent_path() / "rocblas";
}

}  // namespace

// rocBLAS 4 and 5 are those of ROCm 6 and 7.
void* find_rocm_function(const char* name) {
  static void* const rocblas = open_rocm("rocblas", {"5", "4"});
  if (rocblas == nullptr) return nullptr;
  if (!std::string_view(name).starts_with("rocsolver")) return dlsym(rocblas, name);
  static void* const rocsolver = open_rocm("rocsolver", {"0"});
  return rocsolver == nullptr ? nullptr : dlsym(rocsolver, name);
}

// The index is TensileLibrary_lazy_gfx1100.dat, or a variation on that.
bool rocblas_has_kernels_for(std::string_view isa) {
  std::error_code error;
  for (fs::recursive_directory_iterator
           file(kernel_folder(), fs::directory_options::follow_directory_symlink, error),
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
