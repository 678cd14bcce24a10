// Builds the kernarg segment of every dispatch. Each result lasts until this thread's next call of its kind.
#pragma once
#include "core/launch/launch.h"

namespace transom::core {

// Packs parameters from either of cuLaunchKernel's two forms, at the offsets of the kernel's interface.
std::span<const std::byte> pack_parameters(const jit::KernelInterface& kernel, void** parameters,
                                           void** extra);

// For a translated kernel: its parameters, padded to `parameter_bytes`, then `launch`.
std::span<uint32_t> build_segment(std::span<const std::byte> parameters, size_t parameter_bytes,
                                  const abi::LaunchArguments& launch);
// For native code: its parameters, then the hidden arguments that AMD's runtime would add.
std::span<const std::byte> build_segment(const image::NativeKernel& kernel, const KernelLaunch& launch);

uint64_t pointer_in(std::span<const uint32_t> segment, uint32_t offset);
// Renumbers a copy of a translated kernel's segment, so that it can serve another launch.
void set_grid_id(std::span<uint32_t> segment, uint64_t grid_id);
// Tells a translated kernel around which of its pointers the hardware's atomics work.
void describe_own_memory(std::span<uint32_t> segment, const jit::KernelResources& kernel,
                         const Device& device);

}  // namespace transom::core
