#include "core/quirks.h"

#include <cstring>

#include "core/memory/transfer_kernel.h"
#include "support/log.h"
#include "support/text.h"

namespace transom::core {
namespace {

// Of a longer parameter, the end.
template <class T>
T parameter_at(const KernelLaunch& launch, size_t index) {
  const jit::Parameter& parameter = launch.function->kernel->interface.parameters[index];
  T value{};
  if (parameter.size >= sizeof value)
    std::memcpy(&value, &launch.parameters[parameter.offset + parameter.size - sizeof value], sizeof value);
  return value;
}

// The grid is rows by channels by samples. Every block reads a whole vector, and writes one result.
std::optional<KernelInput> ggml_overwritten_vector(const KernelLaunch& launch) {
  constexpr size_t kVector = 1, kExperts = 2, kResult = 4, kColumnPairs = 5, kVectorChannels = 6;
  constexpr size_t kVectorChannelStride = 12, kResultChannelStride = 13;
  constexpr size_t kVectorSampleStride = 16, kResultSampleStride = 17;
  if (launch.function->kernel->interface.parameters.size() <= kResultSampleStride) return std::nullopt;
  const auto pointer = [&](size_t index) { return parameter_at<uint64_t>(launch, index); };
  const auto number = [&](size_t index) -> uint64_t { return parameter_at<uint32_t>(launch, index); };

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

bool needs_copied_input(const KernelLaunch& launch) {
  const Quirk* quirk = launch.function->kernel->quirk;
  return quirk != nullptr && quirk->overwritten_input != nullptr && quirk->overwritten_input(launch);
}

CopiedInput copy_input(Stream& stream, const KernelLaunch& launch) {
  const Kernel& kernel = *launch.function->kernel;
  const auto [parameter, bytes] = kernel.quirk->overwritten_input(launch).value_or(KernelInput{});
  log::once(log::Level::kInfo, text("an input is copied, since {}", kernel.quirk->reason));
  const auto copy = stream.scratch(Stream::Scratch::kCopiedInput, bytes, [&](size_t size) {
    return hsa::Memory::on_gpu(stream.context->device.gpu, size);
  });
  const uint64_t address = copy->address();
  dispatch_copy(stream, {address}, {parameter_at<uint64_t>(launch, parameter)}, {bytes}, copy);
  CopiedInput copied{{launch.parameters.begin(), launch.parameters.end()}, copy};
  std::memcpy(&copied.parameters[kernel.interface.parameters[parameter].offset], &address, sizeof address);
  return copied;
}

}  // namespace transom::core
