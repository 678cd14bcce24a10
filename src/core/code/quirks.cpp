#include "core/code/quirks.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include <algorithm>

#include "support/imports.h"
#include "support/log.h"

namespace transom::core {
namespace {

// The grid is rows by channels by samples. Every block reads a whole vector, and writes one result.
std::optional<KernelInput> ggml_overwritten_vector(const LaunchView& launch) {
  constexpr size_t kVector = 1, kExperts = 2, kResult = 4, kColumnPairs = 5, kVectorChannels = 6;
  constexpr size_t kVectorChannelStride = 12, kResultChannelStride = 13;
  constexpr size_t kVectorSampleStride = 16, kResultSampleStride = 17;
  if (launch.kernel.parameters.size() <= kResultSampleStride) return std::nullopt;
  const auto pointer = [&](size_t index) { return launch.parameter_at<uint64_t>(index); };
  const auto number = [&](size_t index) -> uint64_t { return launch.parameter_at<uint32_t>(index); };

  const auto [rows, channels, samples] = launch.grid;
  // Experts take turns with the vector's channels, which may be fewer.
  const uint64_t vector_channels =
      pointer(kExperts) == 0 ? channels : std::clamp<uint64_t>(number(kVectorChannels), 1, channels);
  const uint64_t vector_bytes =
      sizeof(float) * (2 * number(kColumnPairs) + (vector_channels - 1) * number(kVectorChannelStride) +
                       (samples - 1) * number(kVectorSampleStride));
  const uint64_t result_bytes = sizeof(float) * (rows + (channels - 1) * number(kResultChannelStride) +
                                                 (samples - 1) * number(kResultSampleStride));
  if (pointer(kResult) >= pointer(kVector) + vector_bytes ||
      pointer(kVector) >= pointer(kResult) + result_bytes)
    return std::nullopt;
  return KernelInput{kVector, vector_bytes};
}

constexpr Quirk kQuirks[] = {
    {.name_parts = {"13mul_mat_vec_fI", "ggml_cuda_mm_fusion_args_device"},
     .reason = "llama.cpp's builds from October 2025 to April 2026 may put a fused product's result over its "
               "vector, a race that NVIDIA's read-only cache mostly hides",
     .overwritten_input = ggml_overwritten_vector},
    {.name_parts = {"quantize_mmq_", "fp4"},
     .reason =
         "told of compute capability 12, llama.cpp gives FP4 inputs to kernels whose PTX takes them for "
         "8-bit ones; run it with --compute-capability 8.9",
     .min_target = 120},
};

int stat_with_control_node(const char* path, struct stat* status) {
  const int result = stat(path, status);
  return result != 0 && errno == ENOENT && std::string_view(path) == "/dev/nvidiactl"
             ? stat("/dev/null", status)
             : result;
}

int old_stat_with_control_node(int /*version*/, const char* path, struct stat* status) {
  return stat_with_control_node(path, status);
}

void show_control_node_to_python() {
  Dl_info found;
  link_map* interpreter = nullptr;
  if (dladdr1(dlsym(RTLD_DEFAULT, "Py_IsInitialized"), &found, reinterpret_cast<void**>(&interpreter),
              RTLD_DL_LINKMAP) == 0)
    return;
  replace_imports(dlopen(interpreter->l_name, RTLD_LAZY | RTLD_NOLOAD), [](std::string_view name) {
    const ImportRow rows[] = {import_row("stat64", stat_with_control_node),
                              import_row("__xstat64", old_stat_with_control_node)};
    return find_import(rows, name);
  });
}

struct ProgramQuirk {
  std::string_view path_part;  // Of a library that it has loaded.
  const char* reason;
  void (*remedy)();
};

constexpr ProgramQuirk kProgramQuirks[] = {
    {"/jax_cuda",
     "JAX passes over its CUDA plugin unless one of NVIDIA's device nodes exists, so Python's stat finds "
     "/dev/nvidiactl",
     show_control_node_to_python},
};

bool has_loaded(std::string_view path_part) {
  const auto matches = [](dl_phdr_info* library, size_t /*size*/, void* part) {
    return int{std::string_view(library->dlpi_name).find(*static_cast<std::string_view*>(part)) !=
               std::string_view::npos};
  };
  return dl_iterate_phdr(matches, &path_part) != 0;
}

}  // namespace

void apply_program_quirks() {
  for (const ProgramQuirk& quirk : kProgramQuirks) {
    if (!has_loaded(quirk.path_part)) continue;
    log::info(quirk.reason);
    quirk.remedy();
  }
}

const Quirk* find_quirk(std::string_view kernel_name) {
  const auto has = [&](std::string_view part) { return kernel_name.find(part) != std::string_view::npos; };
  const auto* found = std::ranges::find_if(
      kQuirks, [&](const Quirk& quirk) { return std::ranges::all_of(quirk.name_parts, has); });
  return found == std::end(kQuirks) ? nullptr : found;
}

}  // namespace transom::core
