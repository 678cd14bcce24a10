#include "core/overwritten_inputs.h"

#include <cstring>

#include "core/memory/allocation.h"
#include "core/memory/transfer_kernel.h"
#include "support/text.h"

namespace transom::core {
namespace {

// How far the kernel reads is unknown, so the whole allocation is copied.
constexpr size_t kLargestCopy = size_t{1} << 30;
constexpr uint64_t kKeptAlignment = 256;

uint64_t pointer_at(const KernelLaunch& launch, uint32_t offset) {
  uint64_t pointer = 0;
  if (offset + sizeof pointer <= launch.parameters.size())
    std::memcpy(&pointer, &launch.parameters[offset], sizeof pointer);
  return pointer;
}

// Zero if there is none. Small values are null pointers, or numbers that the translator took for pointers.
uint64_t overwritten_input(const KernelLaunch& launch, const jit::ParameterRoles& roles) {
  for (const uint32_t input : roles.common_inputs) {
    const uint64_t pointer = pointer_at(launch, input);
    const auto is_same = [&](uint32_t output) { return pointer_at(launch, output) == pointer; };
    if (pointer > UINT32_MAX && std::ranges::any_of(roles.outputs, is_same)) return pointer;
  }
  return 0;
}

std::shared_ptr<const hsa::Memory> room_for_copy(Stream& stream, const Allocation* allocation) try {
  // A buffer may go on into the next mapping.
  if (allocation == nullptr || allocation->origin == Allocation::Origin::kMapping ||
      allocation->size > kLargestCopy)
    return nullptr;
  return stream.scratch(Stream::Scratch::kCopiedInput, allocation->size + kKeptAlignment,
                        [&](size_t bytes) { return hsa::Memory::on_gpu(stream.context->device.gpu, bytes); });
} catch (const ApiError&) {
  return nullptr;
}

}  // namespace

bool overwrites_input(const KernelLaunch& launch, const jit::ParameterRoles& roles) {
  return launch.grid[0] > 1 && overwritten_input(launch, roles) != 0;
}

CopiedInput copy_overwritten_input(Stream& stream, const KernelLaunch& launch,
                                   const jit::ParameterRoles& roles) {
  const uint64_t pointer = overwritten_input(launch, roles);
  const AllocationPointer allocation = find_allocation(pointer);
  const auto copy = room_for_copy(stream, allocation.get());
  log::once(log::Level::kWarning,
            text("{} is given one pointer as a read-only input and as an output, so its blocks may race; {}",
                 launch.function->kernel->interface.name,
                 copy ? "it reads a copy, which is slower" : "the input cannot be copied"));
  CopiedInput copied{{launch.parameters.begin(), launch.parameters.end()}, copy};
  if (!copy) return copied;
  const uint64_t start = copy->address() + allocation->gpu_address % kKeptAlignment;
  dispatch_copy(stream, {start}, {allocation->gpu_address}, {allocation->size}, copy);
  const uint64_t moved = start + allocation->offset_of(pointer);
  for (const uint32_t input : roles.common_inputs) {
    if (pointer_at(launch, input) == pointer) std::memcpy(&copied.parameters[input], &moved, sizeof moved);
  }
  return copied;
}

}  // namespace transom::core
