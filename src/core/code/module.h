#pragma once
#include "core/code/deferred_functions.h"
#include "core/code/kernel.h"

namespace transom::core {

class ChildLimits;

class Function;

struct VariableAddresses {
  uint64_t device = 0;
  uint64_t managed = 0;

  uint64_t of(const jit::Location& location) const {
    return (location.block == jit::Block::kManaged ? managed : device) + location.offset;
  }
};

// A library in one context: its variables exist once here, for all its separately compiled kernels.
class Module : public ContextObject, public std::enable_shared_from_this<Module> {
 public:
  using Handle = CUmodule;
  static constexpr const char* kNoun = "module";

  Module(std::shared_ptr<Context> context, std::shared_ptr<Library> library);

  const VariableAddresses& variables();
  std::shared_ptr<Function> function(const std::shared_ptr<Kernel>& kernel);
  // The one object that stands for the variable at an address, such as a texture reference.
  std::shared_ptr<Object> object_for(uint64_t variable, const std::function<std::shared_ptr<Object>()>& make);

  // Waits for the context's work first.
  void unload();
  void on_retire() override;

  const std::shared_ptr<Library> library;
  Once<std::shared_ptr<ChildLimits>> child_limits;
  std::shared_ptr<DeferredFunctions> deferred_functions(const jit::Frame& frame);
  // True if cuModuleLoad made the library, which then ends with the module.
  bool owns_library = false;

 private:
  struct Variables {
    VariableAddresses addresses;
    AllocationPointer allocation;
  };
  Variables create_variables();

  Once<Variables> variables_;
  std::mutex mutex_;
  std::unordered_map<const Kernel*, std::shared_ptr<Function>> functions_;
  std::map<jit::Frame, std::shared_ptr<DeferredFunctions>> deferred_;
  std::map<uint64_t, std::shared_ptr<Object>> objects_;
};

// A kernel in one context.
class Function : public ContextObject {
 public:
  using Handle = CUfunction;
  static constexpr const char* kNoun = "function";

  Function(std::shared_ptr<Module> module, std::shared_ptr<Kernel> kernel)
      : ContextObject(module->context), module(std::move(module)), kernel(std::move(kernel)) {}

  const std::shared_ptr<Module> module;
  const std::shared_ptr<Kernel> kernel;
  KernelSettings settings;

  // What cuFuncSetBlockShape and its kin have set for cuLaunchGrid.
  struct {
    std::mutex mutex;
    std::array<uint32_t, 3> block{1, 1, 1};
    uint32_t shared_bytes = 0;
    std::vector<std::byte> parameters;
  } preset;
};

// Most calls that take a function also take a kernel, which then means that kernel in `context`, or if that
// is null, in the current context.
std::shared_ptr<Function> find_function(CUfunction handle, const std::shared_ptr<Context>& context = nullptr);

}  // namespace transom::core
