// Launches that pass one pointer both as an input that every block reads and as an output. That is a race,
// but NVIDIA's read-only cache mostly hides it, so programs ship with it. Such a kernel reads a copy.
#pragma once
#include "core/launch.h"

namespace transom::core {

bool overwrites_input(const KernelLaunch& launch, const jit::ParameterRoles& roles);

struct CopiedInput {
  std::vector<std::byte> parameters;
  Resource copy;
};

// Puts the copying into the stream.
CopiedInput copy_overwritten_input(Stream& stream, const KernelLaunch& launch,
                                   const jit::ParameterRoles& roles);

}  // namespace transom::core
