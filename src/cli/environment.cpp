#include "cli/environment.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "core/device/platform.h"
#include "image/bytes.h"
#include "image/code_object.h"
#include "ptx-jit/client/translator.h"
#include "support/files.h"
#include "support/host.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::cli {
namespace {

namespace fs = std::filesystem;

// The loader resolves a program's own dependencies first, so each soname has to be preloaded.
constexpr std::array kPreloaded{"libcuda.so.1", "libcudart.so.13", "libcudart.so.12", "libnvidia-ml.so.1"};
constexpr const char* kLibstdcxx = "libstdc++.so.6";

// Looks where the loader would for a program without an RPATH.
std::optional<fs::path> system_libstdcxx() {
  std::vector<std::string> folders = split(environment("LD_LIBRARY_PATH").value_or(""), ':');
  folders.insert(folders.end(), {"/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"});
  for (const std::string& folder : folders) {
    std::error_code error;
    fs::path found = fs::canonical(fs::path(folder) / kLibstdcxx, error);
    if (!error) return found;
  }
  return std::nullopt;
}

// The loader splits its lists at spaces and colons, and has no quoting.
fs::path without_separators(const fs::path& folder) {
  const auto is_plain = [](const fs::path& path) {
    return path.string().find_first_of(" :;$") == std::string::npos;
  };
  if (is_plain(folder)) return folder;
  fs::path base = environment("XDG_RUNTIME_DIR").value_or(environment("TMPDIR").value_or("/tmp"));
  if (!is_plain(base) || !fs::is_directory(base)) base = "/tmp";
  const fs::path own = base / text("transom-{}", getuid());
  mkdir(own.c_str(), 0700);
  struct stat status{};
  if (lstat(own.c_str(), &status) != 0) throw_system_error("cannot make " + own.string());
  if (!S_ISDIR(status.st_mode) || status.st_uid != getuid() || (status.st_mode & 077) != 0) {
    throw std::runtime_error(
        text("{} is not private to this user, so libraries cannot be loaded through it", own.string()));
  }
  fs::path link = own / text("{:x}", std::hash<std::string>()(folder));
  if (symlink(folder.c_str(), link.c_str()) != 0 && errno != EEXIST)
    throw_system_error("cannot make " + link.string());
  return link;
}

// Ours come first, and once, so that applying the environment again changes nothing.
std::string prepend(std::vector<std::string> ours, const char* variable, char separator = ':') {
  for (const std::string& entry : split(environment(variable).value_or(""), separator)) {
    if (std::ranges::count(ours, entry) == 0) ours.push_back(entry);
  }
  return join(ours, std::string(1, separator));
}

void check_options() {
  check_settings();
  if (const auto path = setting("TRANSOM_OVERRIDE")) {
    try {
      image::read_code_object(read_file(*path));
    } catch (const image::Malformed& error) {
      throw std::runtime_error(text("cannot override with {}: {}", *path, error.what()));
    }
  }
  const std::string emulated = setting("TRANSOM_EMULATE").value_or("never");
  if (emulated == "never") return;
  for (const std::string& gpu : split(emulated, ',')) {
    if (jit::find_gpu(gpu) == nullptr) {
      throw std::runtime_error(
          text("cannot emulate '{}'; name GPUs such as gfx1100 or gfx942,gfx942, or 'never'", gpu));
    }
  }
}

}  // namespace

std::optional<fs::path> libstdcxx_to_preload() {
  std::error_code error;
  fs::path ours = fs::canonical(library_directory() / "rocm" / kLibstdcxx, error);
  if (error || !core::choose_platform().is_own_rocr) return std::nullopt;
  const auto system = system_libstdcxx();
  if (system && strverscmp(system->filename().c_str(), ours.filename().c_str()) >= 0) return std::nullopt;
  return ours;
}

Variables injected_environment() {
  check_options();
  const fs::path folder = without_separators(library_directory());
  std::vector<std::string> preloaded;
  for (const char* name : kPreloaded) {
    if (!fs::exists(folder / name)) throw std::runtime_error(text("{} is missing", (folder / name).string()));
    preloaded.push_back(folder / name);
  }
  if (libstdcxx_to_preload()) preloaded.push_back(folder / "rocm" / kLibstdcxx);
  // The path serves programs that dlopen a name without its version.
  Variables variables{{"LD_PRELOAD", prepend(preloaded, "LD_PRELOAD")},
                      {"LD_LIBRARY_PATH", prepend({folder}, "LD_LIBRARY_PATH")}};
  variables.emplace_back("LD_AUDIT", prepend({folder / "libtransom-loader.so"}, "LD_AUDIT"));
  // With an auditor, glibc sizes static thread-local storage before it has seen the program's libraries.
  variables.emplace_back("GLIBC_TUNABLES",
                         prepend({"glibc.rtld.optional_static_tls=16384"}, "GLIBC_TUNABLES"));
  // Programs that run nvcc for a cubin, as PyCUDA does, then get one with the PTX inside.
  variables.emplace_back("NVCC_APPEND_FLAGS", prepend({"-lineinfo"}, "NVCC_APPEND_FLAGS", ' '));
  for (const Setting& row : kSettings) {
    // Paths become absolute, since the program may change its directory.
    if (const auto value = row.flag != nullptr ? environment(row.variable) : std::nullopt)
      variables.emplace_back(row.variable,
                             row.kind == Setting::kPath ? fs::absolute(*value).string() : *value);
  }
  return variables;
}

}  // namespace transom::cli
