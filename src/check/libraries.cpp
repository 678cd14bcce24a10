#include "check/libraries.h"

#include <fcntl.h>

#include <algorithm>

#include "image/elf.h"
#include "loader/soname.h"
#include "support/files.h"
#include "support/host.h"
#include "support/mapping.h"

namespace transom::check {
namespace {

// By the start of the name. A library that Transom comes to replace needs no change here.
constexpr std::pair<std::string_view, Role> kRoles[] = {
    {"libcublas", Role::kUnsupported},   {"libcudadebugger", Role::kUnsupported},
    {"libcudnn", Role::kUnsupported},    {"libcudss", Role::kUnsupported},
    {"libcufftw", Role::kTranslated},    {"libcufft", Role::kUnsupported},
    {"libcufile", Role::kUnsupported},   {"libcupti", Role::kUnsupported},
    {"libcurand", Role::kUnsupported},   {"libcusolver", Role::kUnsupported},
    {"libcusparse", Role::kUnsupported}, {"libcutensor", Role::kUnsupported},
    {"libnccl", Role::kTranslated},      {"libnpp", Role::kTranslated},
    {"libnvblas", Role::kTranslated},    {"libnvcuvid", Role::kUnsupported},
    {"libnvfatbin", Role::kCompiler},    {"libnvidia-", Role::kUnsupported},
    {"libnvinfer", Role::kUnsupported},  {"libnvJitLink", Role::kCompiler},
    {"libnvjpeg", Role::kTranslated},    {"libnvoptix", Role::kUnsupported},
    {"libnvrtc", Role::kCompiler},       {"libnvshmem", Role::kUnsupported},
    {"libnvvm", Role::kCompiler},
};

constexpr std::pair<std::string_view, std::string_view> kGaps[] = {
#include "generated/gaps.inc"
};

// The maths libraries define what they lack as weak symbols. The other APIs' tables give reasons.
std::string_view gap_of(const image::Symbol& symbol) {
  if (symbol.is_weak) return "Transom does not implement it";
  const auto* gap = std::ranges::find(kGaps, symbol.name, [](const auto& row) { return row.first; });
  return gap == std::end(kGaps) ? "" : gap->second;
}

Replacement read_replacement(const std::filesystem::path& path) {
  Replacement replacement{path};
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_system_error("cannot read " + path.string());
  const Mapping mapping(file.get(), std::filesystem::file_size(path));
  for (const image::Symbol& symbol : image::elf_symbols(mapping.bytes(), image::SymbolTable::kDynamic)) {
    if (!symbol.is_defined || family_of(symbol.name).empty()) continue;
    replacement.family = family_of(symbol.name);
    replacement.functions.emplace(symbol.name, gap_of(symbol));
  }
  return replacement;
}

}  // namespace

const std::map<std::string, Replacement>& replacements() {
  static const auto installed = [] {
    std::map<std::string, Replacement> found;
    std::error_code error;
    for (const auto& file : std::filesystem::directory_iterator(library_directory(), error)) {
      const std::string name = file.path().filename();
      if ((name.starts_with("libcu") || name.starts_with("libnv")) && name == soname_of(name) &&
          file.is_regular_file(error)) {
        found.emplace(name, read_replacement(file));
      }
    }
    return found;
  }();
  return installed;
}

std::string soname_of(std::string_view file_name) {
  const auto [stem, ending] = loader::soname_parts(file_name);
  return std::string(stem).append(ending);
}

std::vector<std::string> releases_of(std::string_view file_name) {
  const std::string start = std::string(loader::soname_parts(file_name).stem) + ".so.";
  std::vector<std::string> releases;
  for (const auto& [name, replacement] : replacements()) {
    if (name.starts_with(start)) releases.push_back(name);
  }
  return releases;
}

Role role_of(std::string_view file_name) {
  if (!file_name.starts_with("lib") || file_name.find(".so") == std::string_view::npos)
    return Role::kOrdinary;
  if (replacements().contains(soname_of(file_name))) return Role::kReplaced;
  if (!releases_of(file_name).empty()) return Role::kOtherRelease;
  for (const auto& [start, role] : kRoles) {
    if (file_name.starts_with(start)) return role;
  }
  return Role::kOrdinary;
}

bool is_worth_reading(std::string_view file_name) {
  const Role role = role_of(file_name);
  return role == Role::kOrdinary || role == Role::kTranslated;
}

std::string_view family_of(std::string_view symbol) {
  constexpr size_t kLongestFunction = 128;
  if (symbol.starts_with("__")) symbol.remove_prefix(2);
  if (symbol.size() > kLongestFunction || !(symbol.starts_with("cu") || symbol.starts_with("nv"))) return {};
  const size_t end = symbol.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  return end != std::string_view::npos && symbol[end] >= 'A' && symbol[end] <= 'Z' ? symbol.substr(0, end)
                                                                                   : "";
}

}  // namespace transom::check
