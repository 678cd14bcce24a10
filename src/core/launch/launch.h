#pragma once
#include "core/code/module.h"

namespace transom::core {

struct KernelLaunch {
  std::shared_ptr<Function> function;
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
  uint32_t dynamic_shared_bytes = 0;
  bool is_cooperative = false;
  std::span<const std::byte> parameters;  // At the offsets of the kernel's interface.
};

// Returns the event that the attribute wants recorded, if any. CUDA lets it fire as late as the kernel's end.
CUevent apply_attribute(const CUlaunchAttribute& attribute, KernelLaunch& request);

// Compiles the kernel if need be, and throws if the launch exceeds a limit.
void validate(const KernelLaunch& launch);
void run(Stream& stream, const KernelLaunch& launch);
// Returns where the kernel records its own launches, which the caller must run; null if it makes none.
std::shared_ptr<const hsa::Memory> run_without_children(Stream& stream, const KernelLaunch& launch);

// If the launch needs one packet, and has all its shared memory in LDS.
hsa::DispatchShape dispatch_shape(const KernelLaunch& launch, const KernelCode& code);

// A launch that will be repeated, with its packet and its arguments built once.
class PrebuiltLaunch {
 public:
  // Empty if the launch needs more of its stream than one packet.
  static std::optional<PrebuiltLaunch> build(const KernelLaunch& launch);

  // `launch` is what it was built from. The result lasts until the next call.
  Dispatch next_dispatch(Stream& stream, const KernelLaunch& launch);
  const KernelCode& code() const { return *code_; }
  std::span<const uint32_t> segment() const { return segment_; }

 private:
  hsa::DispatchShape shape_;
  const KernelCode* code_ = nullptr;  // The kernel holds it.
  std::vector<uint32_t> segment_;
};

}  // namespace transom::core
