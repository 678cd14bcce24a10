// NVIDIA's libraries, and what becomes of each under Transom.
#pragma once
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace transom::check {

enum class Role {
  kOrdinary,
  kReplaced,      // Transom has its own.
  kOtherRelease,  // Transom has its own, but not in this version.
  kUnsupported,   // NVIDIA's cannot work, and Transom has none.
  kCompiler,      // NVIDIA's is used, and makes kernels at run time.
  kTranslated,    // NVIDIA's is used, and its kernels are translated like any others.
};

Role role_of(std::string_view file_name);

// Whether what is inside a library of this name matters.
bool is_worth_reading(std::string_view file_name);

// "cublas" for cublasSgemm_v2. Empty unless the name is in the style of NVIDIA's functions.
std::string_view family_of(std::string_view symbol);

struct Replacement {
  std::filesystem::path path;
  std::string family;
  // Each export, with the reason if it only returns "not supported".
  std::map<std::string, std::string_view, std::less<>> functions;
};

// The installed libraries by file name, as their own symbol tables describe them.
const std::map<std::string, Replacement>& replacements();

// As the loader hook reads it.
std::string soname_of(std::string_view file_name);

// The versions that Transom has of a library.
std::vector<std::string> releases_of(std::string_view file_name);

}  // namespace transom::check
