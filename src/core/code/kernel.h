#pragma once
#include <map>

#include "core/code/fused_kernels.h"
#include "core/code/library.h"

namespace transom::core {

struct Quirk;

enum class SharedIn { kLds, kLdsAndGlobal };

struct LaunchShape {
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
  uint32_t dynamic_shared_bytes = 0;
};

// The attributes that an application may set. A function's own take precedence over its kernel's.
struct KernelSettings {
  static constexpr int kUnset = INT32_MIN;
  static inline std::atomic<uint64_t> changes = 0;  // To any kernel's limit.
  std::atomic<int> max_dynamic_shared_bytes = kUnset;
  std::atomic<int> shared_carveout = kUnset;
};

class Kernel : public Object, public std::enable_shared_from_this<Kernel> {
 public:
  using Handle = CUkernel;
  static constexpr const char* kNoun = "kernel";

  Kernel(std::shared_ptr<Library> library, const jit::KernelInterface& interface);

  // The code that most launches of this shape can use.
  const KernelCode& general_code(const Device& device, SharedIn place, const LaunchShape& launch);
  // The same, unless that code takes for granted what does not hold for this launch.
  const KernelCode& code_for(const Device& device, SharedIn place, const LaunchShape& launch);
  SharedIn shared_place(const Device& device, const LaunchShape& launch);
  const KernelCode& usual_code(const Device& device) {
    return general_code(device, shared_place(device, {}), {});
  }
  // Code that is specialised for these kernel arguments, or null. Compiles it once they have proved hot.
  const KernelCode* variant_for(const Device& device, std::span<const uint32_t> segment,
                                const KernelCode& general);
  // Null until it has been compiled.
  const KernelCode* loaded_code(const Device& device);

  FusedKernels& fused(const Device& device) { return on_device_[device.ordinal].fused; }
  KernelSettings& settings(const Device& device) { return on_device_[device.ordinal].settings; }
  uint32_t max_dynamic_shared_bytes(const Device& device, const KernelSettings& own);
  int attribute(CUfunction_attribute attribute, const Device& device, const KernelSettings& own);
  void set_attribute(CUfunction_attribute attribute, int value, KernelSettings& own) const;

  const std::shared_ptr<Library> library;
  const jit::KernelInterface& interface;
  const Quirk* const quirk;  // Null for most kernels.
  // The function that last stood for it, which a launch can find without locks.
  std::atomic<uint64_t> last_function = 0;

 private:
  struct OnDevice {
    std::array<std::array<Once<KernelCode>, 2>, 2> code;  // By place, and by whether it mirrors warps.
    KernelSettings settings;
    Variants variants;
    FusedKernels fused;
    std::mutex shaped_mutex;
    std::map<std::tuple<SharedIn, std::array<uint32_t, 3>, bool>, Once<KernelCode>> shaped;
  };
  NativeCode* native_code() const;
  bool wants_mirror(const Device& device, const LaunchShape& launch) const;
  KernelCode compile(const Device& device, SharedIn place, std::vector<uint32_t> block, bool mirrors) const;
  void add_variant(const Device& device, const jit::Specialisation& specialisation,
                   const KernelCode& general);
  std::vector<OnDevice> on_device_;
};

}  // namespace transom::core
