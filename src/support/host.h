// What this machine and this installation have.
#pragma once
#include <filesystem>
#include <optional>

namespace transom {

// Those that this process may run on.
unsigned usable_cpus();

// The folder with libcuda.so.1, transom-jit, the emulator, and our copy of ROCm under `rocm/`.
std::filesystem::path library_directory();

// TRANSOM_CACHE_DIR, or the XDG cache. Nothing if there is no home either.
std::optional<std::filesystem::path> cache_directory();

}  // namespace transom
