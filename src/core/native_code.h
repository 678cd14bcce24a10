// AMDGPU code objects that users bring, as modules of their own or in place of a binary's kernels.
#pragma once
#include "core/device.h"
#include "core/once.h"
#include "core/variants.h"
#include "image/code_object.h"

namespace transom::core {

struct KernelLaunch;

// Room for the arguments that AMD's runtime adds after a kernel's own.
inline constexpr size_t kMostHiddenBytes = 512;

class NativeCode {
 public:
  // Throws image::Malformed.
  explicit NativeCode(std::string bytes);

  jit::ModuleInterface interface() const;
  // Where the variables' offsets in that interface start.
  uint64_t variables(const Device& device);

  bool has_kernel(std::string_view name) const;
  // Throws unless its kernel of that name takes the same parameters.
  KernelCode code(const Device& device, const jit::KernelInterface& wanted);

 private:
  const std::shared_ptr<hsa::Executable>& executable(const Device& device);

  const std::string bytes_;
  const image::CodeObject object_;
  std::vector<Once<std::shared_ptr<hsa::Executable>>> executables_;
};

// TRANSOM_OVERRIDE's code, if it has a kernel of this name.
NativeCode* override_for(const std::string& kernel);
void warn_of_unused_overrides();

// Fills in what AMD's runtime would, after the parameters. Returns the size of the whole segment.
size_t write_hidden_arguments(const image::NativeKernel& kernel, const KernelLaunch& launch,
                              std::byte* segment);

}  // namespace transom::core
