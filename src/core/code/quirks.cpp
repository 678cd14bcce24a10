#include "core/code/quirks.h"

#include <algorithm>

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

}  // namespace

const Quirk* find_quirk(std::string_view kernel_name) {
  const auto has = [&](std::string_view part) { return kernel_name.find(part) != std::string_view::npos; };
  const auto* found = std::ranges::find_if(
      kQuirks, [&](const Quirk& quirk) { return std::ranges::all_of(quirk.name_parts, has); });
  return found == std::end(kQuirks) ? nullptr : found;
}

}  // namespace transom::core
