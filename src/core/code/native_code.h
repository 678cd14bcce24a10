// AMDGPU code objects that users bring, as modules of their own or in place of a binary's kernels.
#pragma once
#include "core/base/once.h"
#include "core/code/variants.h"
#include "core/device/device.h"
#include "image/code_object.h"

namespace transom::core {

// Room for the arguments that AMD's runtime adds after a kernel's own.
inline constexpr size_t kMaxHiddenBytes = 512;
// How the names of their kinds start.
inline constexpr std::string_view kHiddenPrefix = "hidden_";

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

}  // namespace transom::core
