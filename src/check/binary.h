// What one file needs and holds, kept after its bytes are gone.
#pragma once
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ptx-jit/client/translator.h"

namespace transom::check {

struct Module {
  jit::Source source;  // It owns its bytes.
  uint64_t bytes = 0;  // Of PTX.
};

struct Binary {
  bool is_host_code = false;  // Otherwise it is PTX, a fatbin or a cubin.
  bool is_foreign = false;    // Host code, but not for x86-64.
  bool is_program = false;
  bool is_python_module = false;
  bool has_sections = true;
  std::vector<std::string> needed;
  std::string rpath;
  std::string runpath;

  // Only names in the style of NVIDIA's functions.
  std::set<std::string> imports;
  std::set<std::string> exports;
  std::set<std::string> static_calls;  // Into a cudart that is linked in.
  bool hides_static_calls = false;
  std::set<std::string> definitions;  // Exported or not.

  bool uses_dlopen = false;
  std::set<std::string> named_libraries;  // Strings that it may pass to dlopen.

  unsigned capability = 0;  // What a process that had no other device code would be told.
  std::map<unsigned, std::vector<Module>> modules;  // As each capability that may be reported chooses them.
  std::set<std::string> sass_kernels;               // Of the modules that have no PTX.
  std::string no_ptx;                               // What the first of those has instead.

  bool has_device_code() const { return !modules.empty() || !no_ptx.empty(); }
};

// Whether a file that nobody has named is worth inspecting.
bool looks_like_code(std::string_view name, std::string_view head);

// The capability is the user's choice, if there is one. Throws image::Malformed.
Binary inspect(std::string_view bytes, std::optional<unsigned> capability);

}  // namespace transom::check
