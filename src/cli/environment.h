// The environment in which a program uses Transom instead of NVIDIA's libraries.
#pragma once
#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace transom::cli {

// Each is a flag of `run` and `env`, and the variable that carries it to the libraries.
struct Option {
  const char* flag;
  const char* variable;
  const char* value_name;  // Null for a flag that takes none, and sets its variable to 1.
  const char* help;
  bool is_path = false;
};

inline constexpr auto kOptions = std::to_array<Option>({
    {"--emulate", "TRANSOM_EMULATE", "GPUS",
     "Emulate these GPUs, such as gfx1100 or gfx942,gfx942; or 'never'"},
    {"--stats", "TRANSOM_STATS", "FILE", "Write what the emulator executed for each kernel, as JSON", true},
    {"--memcheck", "TRANSOM_MEMCHECK", nullptr,
     "On the emulator, explain accesses that are out of bounds or after a free"},
    {"--timeout", "TRANSOM_TIMEOUT", "SECONDS",
     "On the emulator, stop and name a kernel that runs for longer"},
    {"--report", "TRANSOM_REPORT", "FILE",
     "Write the calls and kernels that the run used, and what failed, as JSON", true},
    {"--trace", "TRANSOM_TRACE", "FILE",
     "Write a timeline of calls, compilations and kernels that Perfetto opens", true},
    {"--override", "TRANSOM_OVERRIDE", "FILE",
     "Use this AMDGPU code object's kernels in place of their namesakes", true},
    {"--cache-dir", "TRANSOM_CACHE_DIR", "DIR", "Keep compiled kernels here instead of in the XDG cache",
     true},
    {"--compute-capability", "TRANSOM_COMPUTE_CAPABILITY", "X.Y",
     "Report this, instead of 8.9 or the 12.x that the code needs"},
    {"--driver-version", "TRANSOM_DRIVER_VERSION", "X.Y", "Report this CUDA version instead of 13.0"},
    {"--log", "TRANSOM_LOG", "LEVEL", "trace, debug, info, warning (the default), error or off"},
    {"--specialise", "TRANSOM_SPECIALISE", "MODE",
     "Recompile hot kernels: background (the default), wait or off"},
    {"--specialise-after", "TRANSOM_SPECIALISE_AFTER", "N",
     "The launches that make a kernel hot, instead of 16"},
    {"--passes", "TRANSOM_PASSES", "LIST",
     "Inspect the translator: verify, time, schedule-all, dump=PASS, skip=PASS"},
});

using Variables = std::vector<std::pair<std::string, std::string>>;

// Checks the options, which the caller has put in this process's environment.
Variables injected_environment();

// Our libstdc++, if ROCr needs it and the system's is older.
std::optional<std::filesystem::path> libstdcxx_to_preload();

}  // namespace transom::cli
