// Remedies for faults of particular applications. Each applies to the kernels that its row names, and no
// others.
#pragma once
#include "core/launch.h"

namespace transom::core {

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
  std::optional<KernelInput> (*overwritten_input)(const KernelLaunch& launch) = nullptr;
};

// Null for most kernels.
const Quirk* find_quirk(std::string_view kernel_name);

bool needs_copied_input(const KernelLaunch& launch);

struct CopiedInput {
  std::vector<std::byte> parameters;
  Resource copy;
};

// For a launch that needs it. Puts the copying into the stream.
CopiedInput copy_input(Stream& stream, const KernelLaunch& launch);

}  // namespace transom::core
