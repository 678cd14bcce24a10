// The remedy of the quirks whose launches overwrite an input that they are still reading.
#pragma once
#include "core/launch/launch.h"

namespace transom::core {

bool needs_copied_input(const KernelLaunch& launch);

struct CopiedInput {
  std::vector<std::byte> parameters;
  Resource copy;
};

// For a launch that needs it. Puts the copying into the stream.
CopiedInput copy_input(Stream& stream, const KernelLaunch& launch);

}  // namespace transom::core
