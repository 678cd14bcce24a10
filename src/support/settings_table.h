// Every TRANSOM_ variable. These rows give the flags, their help, the manual page, the defaults and the
// checks.
#pragma once
#include <array>

namespace transom {

struct Setting {
  enum Kind {
    kSwitch,  // On unless it is 0. Its flag takes no value.
    kText,    // Whoever uses it checks it.
    kPath,
    kChoice,  // One of the words in `value`.
    kMode,    // The same, or 0 for "off", or 1 or "on" for the default.
    kVersion,
    kSeconds,
    kCount,
  };

  const char* variable;
  const char* flag;  // Of `run` and `env`; null if it has none.
  Kind kind;
  const char* value;     // As help shows it.
  const char* fallback;  // The default; null if it has none.
  const char* help;
  bool is_lenient = false;  // No result depends on it, so a bad value gets a warning and the default.
};

// clang-format off
inline constexpr auto kSettings = std::to_array<Setting>({
    {"TRANSOM_EMULATE", "--emulate", Setting::kText, "GPUS", nullptr,
     "Emulate these GPUs, such as gfx1100 or gfx942,gfx942; or 'never'"},
    {"TRANSOM_STATS", "--stats", Setting::kPath, "FILE", nullptr,
     "Write what the emulator executed for each kernel, as JSON"},
    {"TRANSOM_PROFILE", "--profile", Setting::kSwitch, "1", nullptr,
     "Show where the GPU's time goes: measured, or on the emulator estimated for a full-size GPU"},
    {"TRANSOM_MEMCHECK", "--memcheck", Setting::kSwitch, "1", nullptr,
     "On the emulator, explain accesses that are out of bounds or after a free"},
    {"TRANSOM_TIMEOUT", "--timeout", Setting::kSeconds, "SECONDS", nullptr,
     "On the emulator, stop and name a kernel that runs for longer"},
    {"TRANSOM_REPORT", "--report", Setting::kPath, "FILE", nullptr,
     "Write the calls and kernels that the run used, and what failed, as JSON"},
    {"TRANSOM_TRACE", "--trace", Setting::kPath, "FILE", nullptr,
     "Write a timeline of calls, compilations and kernels that Perfetto opens"},
    {"TRANSOM_OVERRIDE", "--override", Setting::kPath, "FILE", nullptr,
     "Use this AMDGPU code object's kernels in place of their namesakes"},
    {"TRANSOM_CACHE_DIR", "--cache-dir", Setting::kPath, "DIR", nullptr,
     "Keep compiled kernels here instead of in the XDG cache"},
    {"TRANSOM_COMPUTE_CAPABILITY", "--compute-capability", Setting::kVersion, "X.Y", nullptr,
     "Report this, instead of 8.9 or the 12.x that the code needs"},
    {"TRANSOM_DRIVER_VERSION", "--driver-version", Setting::kVersion, "X.Y", "13.0",
     "The CUDA version that the driver reports"},
    {"TRANSOM_LOG", "--log", Setting::kChoice, "trace|debug|info|warning|error|off", "warning",
     "How much to say on standard error", true},
    {"TRANSOM_SPECIALISE", "--specialise", Setting::kMode, "background|wait|off", "background",
     "How hot kernels are recompiled for their arguments"},
    {"TRANSOM_SPECIALISE_AFTER", "--specialise-after", Setting::kCount, "N", "16",
     "The launches that make a kernel hot"},
    {"TRANSOM_PASSES", "--passes", Setting::kText, "LIST", nullptr,
     "Inspect the translator: verify, time, schedule-all, dump=PASS, skip=PASS"},

    {"TRANSOM_CACHE_MAX_MB", nullptr, Setting::kCount, "N", "4096",
     "The size of the cache, beyond which the least recently used kernels go", true},
    {"TRANSOM_COMPILE_TIMEOUT", nullptr, Setting::kSeconds, "SECONDS", "1800",
     "How long one compilation may take", true},
    {"TRANSOM_ROCR", nullptr, Setting::kPath, "FILE", nullptr,
     "Load this libhsa-runtime64.so.1"},
    {"TRANSOM_WITHOUT_PCIE_ATOMICS", nullptr, Setting::kSwitch, "1", nullptr,
     "Accept a GPU whose link to the host has no atomics"},
    {"TRANSOM_ROCBLAS", nullptr, Setting::kText, "DIR", nullptr,
     "Where rocBLAS and rocSOLVER are; or 'off' for the built-in kernels"},
    {"TRANSOM_CURAND", nullptr, Setting::kText, "DIR", nullptr,
     "Where NVIDIA's cuRAND is, for its tables; or 'off'"},
    {"TRANSOM_EMULATOR_CHECKS", nullptr, Setting::kText, "LIST", "0",
     "Stop a kernel that breaks a rule of the hardware: load-waits, scalar-waits, wait-states, 1 for those three, precautions and stale-reads"},
    {"TRANSOM_EMULATOR_COARSE", nullptr, Setting::kSwitch, "1", nullptr,
     "Make approximate instructions err as far as AMD's manuals allow"},
    {"TRANSOM_EMULATOR_SYSFS", nullptr, Setting::kPath, "DIR", nullptr,
     "A folder laid out as /sys, from which NVML reads the emulated GPUs' sensors"},
    {"TRANSOM_EMULATOR_KEEP_PACE", nullptr, Setting::kSwitch, "1", nullptr,
     "Make a workgroup's waves take turns at every instruction"},
    {"TRANSOM_EMULATOR_PCIE_ATOMICS", nullptr, Setting::kSwitch, "0|1", "1",
     "Whether the emulated links to the host report atomics"},
    {"TRANSOM_EMULATOR_NUMA_NODES", nullptr, Setting::kCount, "N", "1",
     "The host's NUMA nodes, among which the emulated GPUs are dealt out"},
    {"TRANSOM_EMULATOR_UNITS", nullptr, Setting::kCount, "N", nullptr,
     "In a profile, the compute units of the emulated GPU, if not its largest card's"},
    {"TRANSOM_EMULATOR_SAMPLES_ONLY", nullptr, Setting::kSwitch, "1", nullptr,
     "In a profile, run only the workgroups that are timed; results are then wrong"},
    {"TRANSOM_EMULATOR_COMPILE", nullptr, Setting::kChoice, "hot|always|never", "hot",
     "Which of a kernel's instructions the emulator compiles to host code", true},
    {"TRANSOM_JOBS", nullptr, Setting::kText, "N", nullptr,
     "How many jobs run at once when Transom itself is built"},
    {"TRANSOM_IGNORED", nullptr, Setting::kText, "LIST", nullptr,
     "Other variables that start with TRANSOM_, and are not misspelt settings"},
});
// clang-format on

}  // namespace transom
