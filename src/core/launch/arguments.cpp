#include "core/launch/arguments.h"

#include <cstring>

#include "core/memory/allocation.h"
#include "support/arithmetic.h"
#include "support/lifetime.h"

namespace transom::core {
namespace {

struct PackedParameters : std::array<std::byte, kMaxParameterBytes> {};
struct KernargSegment : std::array<uint32_t, (kMaxParameterBytes + kMaxHiddenBytes) / 4> {};

std::span<const std::byte> parameters_from_extra(void** extra) {
  const void* buffer = nullptr;
  const size_t* size = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(*extra == CU_LAUNCH_PARAM_BUFFER_SIZE, "`extra` has an unknown setting");
      size = static_cast<const size_t*>(extra[1]);
    }
  }
  if (buffer == nullptr || size == nullptr) return {};
  return {static_cast<const std::byte*>(buffer), *size};
}

// The others are zero: remainders, offsets, and services that only HIP's runtime has.
uint64_t hidden_value(std::string_view kind, const KernelLaunch& launch) {
  if (kind.starts_with("block_count_")) return launch.grid.at(kind.back() - 'x');
  if (kind.starts_with("group_size_")) return launch.block.at(kind.back() - 'x');
  if (kind == "grid_dims") return 3;
  return kind == "dynamic_lds_size" ? launch.dynamic_shared_bytes : 0;
}

// What was mapped or opened may have been made by another process, and be fine-grained.
abi::MemoryRange own_memory_around(uint64_t address, const Device& device) {
  constexpr uint64_t kUnit = abi::MemoryRange::kUnit;
  const AllocationPointer allocation = find_allocation(address);
  if (!allocation || allocation->is_on_host() || allocation->device != &device || allocation->is_foreign())
    return {};
  const Chunk& chunk = *allocation->chunk;
  const uint64_t first = divide_up(chunk.address, kUnit), end = (chunk.address + chunk.size) / kUnit;
  return {static_cast<uint32_t>(first), static_cast<uint32_t>(std::max(end, first) - first)};
}

}  // namespace

std::span<const std::byte> pack_parameters(const jit::KernelInterface& kernel, void** parameters,
                                           void** extra) {
  require(parameters == nullptr || extra == nullptr, "parameters are given both ways at once");
  require(kernel.parameter_bytes <= kMaxParameterBytes, "the kernel's parameters exceed 32764 bytes");
  if (kernel.parameters.empty()) return {};
  std::byte* packed = thread_state<PackedParameters>().data();
  std::memset(packed, 0, kernel.parameter_bytes);  // Stale padding would pass for a changing argument.
  if (extra != nullptr) {
    // The last may be cut short: NCCL passes only as much of its large structure as it uses.
    const auto buffer = parameters_from_extra(extra);
    require(buffer.size() > kernel.parameters.back().offset,
            "the parameter buffer is smaller than the kernel's parameters");
    std::memcpy(packed, buffer.data(), std::min<size_t>(buffer.size(), kernel.parameter_bytes));
    return {packed, kernel.parameter_bytes};
  }
  require(parameters != nullptr, "the kernel has parameters, but none are given");
  for (const jit::Parameter& parameter : kernel.parameters) {
    require(*parameters != nullptr, "a pointer to a parameter is null");
    std::memcpy(packed + parameter.offset, *parameters++, parameter.size);
  }
  return {packed, kernel.parameter_bytes};
}

std::span<uint32_t> build_segment(std::span<const std::byte> parameters, size_t parameter_bytes,
                                  const abi::LaunchArguments& launch) {
  const size_t launch_word = abi::launch_arguments_offset(parameter_bytes) / 4;
  const std::span segment(thread_state<KernargSegment>().data(), launch_word + sizeof launch / 4);
  // Stale padding would pass for a changing argument.
  if (launch_word != 0) segment[launch_word - 1] = segment[launch_word - 2] = 0;
  std::ranges::copy(parameters, std::as_writable_bytes(segment).begin());
  std::memcpy(&segment[launch_word], &launch, sizeof launch);
  return segment;
}

std::span<const std::byte> build_segment(const image::NativeKernel& kernel, const KernelLaunch& launch) {
  const auto segment = std::as_writable_bytes(std::span(thread_state<KernargSegment>()));
  std::ranges::copy(launch.parameters, segment.begin());
  for (const auto& [offset, size, kind] : kernel.arguments) {
    if (!kind.starts_with(kHiddenPrefix)) continue;
    const uint64_t value = hidden_value(std::string_view(kind).substr(kHiddenPrefix.size()), launch);
    std::memcpy(&segment[offset], &value, std::min<size_t>(size, sizeof value));
  }
  return segment.first(kernel.argument_bytes);
}

uint64_t pointer_in(std::span<const uint32_t> segment, uint32_t offset) {
  return segment[offset / 4] | uint64_t{segment[offset / 4 + 1]} << 32;
}

void set_grid_id(std::span<uint32_t> segment, uint64_t grid_id) {
  const auto launch = std::as_writable_bytes(segment).last(sizeof(abi::LaunchArguments));
  std::memcpy(&launch[offsetof(abi::LaunchArguments, grid_id)], &grid_id, sizeof grid_id);
}

void describe_own_memory(std::span<uint32_t> segment, const jit::KernelResources& kernel,
                         const Device& device) {
  const auto bytes = std::as_writable_bytes(segment);
  std::byte* next = &bytes.last(sizeof(abi::LaunchArguments))[offsetof(abi::LaunchArguments, own_memory)];
  for (const uint32_t offset : kernel.atomic_pointers) {
    const abi::MemoryRange range = own_memory_around(pointer_in(segment, offset), device);
    std::memcpy(next, &range, sizeof range);
    next += sizeof range;
  }
}

}  // namespace transom::core
