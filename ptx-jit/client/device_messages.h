// The host's half of device printf and assert.
#pragma once
#include <string>

#include "transom/kernel_abi.h"

namespace transom::jit {

struct DeviceMessages {
  std::string output;      // What the application's kernels printed.
  std::string assertions;  // In CUDA's wording, one line each.
  unsigned dropped = 0;    // Messages that did not fit.
};

// Takes the complete messages out of the buffer. Kernels may be writing meanwhile; callers take turns.
DeviceMessages drain_messages(abi::Services& services);

}  // namespace transom::jit
