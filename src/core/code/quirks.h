// Remedies for faults of particular applications. Each applies to the kernels or the programs that its row
// names, and no others.
#pragma once
#include <array>
#include <cstring>
#include <optional>
#include <span>

#include "ptx-jit/client/translator.h"

namespace transom::core {

// What a quirk may look at.
struct LaunchView {
  const jit::KernelInterface& kernel;
  const std::array<uint32_t, 3>& grid;
  std::span<const std::byte> parameters;

  // Of a longer parameter, the end.
  template <class T>
  T parameter_at(size_t index) const {
    const jit::Parameter& parameter = kernel.parameters[index];
    T value{};
    if (parameter.size >= sizeof value)
      std::memcpy(&value, &parameters[parameter.offset + parameter.size - sizeof value], sizeof value);
    return value;
  }
};

// Bytes that a pointer among the parameters leads to.
struct KernelInput {
  size_t parameter = 0;  // Its index.
  uint64_t bytes = 0;
};

struct Quirk {
  std::array<std::string_view, 2> name_parts;  // The kernel's mangled name has both.
  const char* reason;
  // The kernel is refused unless its PTX is for this target or a later one.
  unsigned min_target = 0;
  // Finds an input that the launch overwrites while it is still being read. The kernel then reads a copy.
  std::optional<KernelInput> (*overwritten_input)(const LaunchView& launch) = nullptr;
};

// Null for most kernels.
const Quirk* find_quirk(std::string_view kernel_name);

// Those for the libraries that the process has loaded.
void apply_program_quirks();

}  // namespace transom::core
