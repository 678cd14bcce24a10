#pragma once
#include <map>

#include "core/base/once.h"
#include "core/code/variants.h"

namespace transom::core {

class Device;
class Kernel;

struct FusedPart {
  std::shared_ptr<Kernel> kernel;
  const KernelCode* code;  // One of its variants.
};

// The code of the sequences that begin with one kernel, on one GPU.
struct FusedKernels {
  using Key = std::vector<std::tuple<std::string, std::string, jit::Specialisation>>;
  std::mutex mutex;
  std::map<Key, Once<KernelCode>> by_parts;
};

// Null until it has been compiled, which the first call asks for. It lasts as long as the first part's
// kernel.
const KernelCode* fused_code(const Device& device, const std::vector<FusedPart>& parts);

}  // namespace transom::core
