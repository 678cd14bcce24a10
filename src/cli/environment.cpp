#include "cli/environment.h"

#include <sys/stat.h>

#include <algorithm>

#include "image/bytes.h"
#include "image/code_object.h"
#include "loader/static_tls.h"
#include "ptx-jit/client/translator.h"
#include "support/files.h"
#include "support/host.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::cli {
namespace {

namespace fs = std::filesystem;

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
std::string prepend(std::vector<std::string> ours, const char* variable) {
  for (const std::string& entry : split(environment(variable).value_or(""), ':')) {
    if (std::ranges::count(ours, entry) == 0) ours.push_back(entry);
  }
  return join(ours, ":");
}

// Without a PATH, programs search the system's folders, which must stay.
std::string path_with(const fs::path& folder) {
  return environment("PATH") ? prepend({folder}, "PATH") : folder.string() + ":/bin:/usr/bin";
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

Variables injected_environment() {
  check_options();
  const fs::path folder = without_separators(library_directory());
  for (const char* name : {"libcuda.so.1", "libtransom-loader.so"}) {
    if (!fs::exists(folder / name)) throw std::runtime_error(text("{} is missing", (folder / name).string()));
  }
  // Nothing is preloaded, so a program gets only the libraries that it asks for. The path serves programs
  // that look for the driver's file themselves.
  Variables variables{{"LD_AUDIT", prepend({folder / "libtransom-loader.so"}, "LD_AUDIT")},
                      {"LD_LIBRARY_PATH", prepend({folder}, "LD_LIBRARY_PATH")},
                      {"PATH", path_with(folder / "bin")},
                      {"GLIBC_TUNABLES", prepend({loader::kStaticTlsTunable}, "GLIBC_TUNABLES")}};
  for (const Setting& row : kSettings) {
    // Paths become absolute, since the program may change its directory.
    if (const auto value = row.flag != nullptr ? environment(row.variable) : std::nullopt)
      variables.emplace_back(row.variable,
                             row.kind == Setting::kPath ? fs::absolute(*value).string() : *value);
  }
  return variables;
}

}  // namespace transom::cli
