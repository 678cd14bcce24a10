// Where Transom's files are, and its environment variables.
#pragma once
#include <filesystem>
#include <optional>
#include <string>

namespace transom {

// The value of an environment variable; an empty one counts as unset.
std::optional<std::string> setting(const char* name);

// Whether a variable is set to anything but 0.
bool is_switched_on(const char* name);

// Those that this process may run on.
unsigned usable_cpus();

// The folder with libcuda.so.1, transom-jit, the emulator, and our copy of ROCm under `rocm/`.
std::filesystem::path library_directory();

// TRANSOM_CACHE_DIR, or the XDG cache. Nothing if there is no home either.
std::optional<std::filesystem::path> cache_directory();

}  // namespace transom
