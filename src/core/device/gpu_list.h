// Which of ROCr's GPUs we use, and how they are numbered.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "hsa/system.h"

namespace transom::core {

// Why we cannot use a GPU, if we cannot.
std::optional<std::string> why_unusable(const hsa::Gpu& gpu);

// As CUDA_DEVICE_ORDER says: the fastest first, or by PCI address. Throws if it is not understood.
std::vector<const hsa::Gpu*> in_device_order(const std::vector<hsa::Gpu>& gpus);

}  // namespace transom::core
