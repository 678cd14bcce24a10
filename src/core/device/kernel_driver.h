// What amdkfd has for this process, as its files show without being opened.
#pragma once
#include <string>
#include <vector>

namespace transom::core {

// At most one of the reasons is given.
struct KernelDriver {
  std::vector<std::string> isas;
  std::string why_no_gpu;
  std::string why_closed;  // With the remedy.
};

KernelDriver look_at_kernel_driver();

}  // namespace transom::core
