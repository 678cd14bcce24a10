#include "core/code/native_code.h"

#include <set>

#include "core/device/device_list.h"
#include "support/api_error.h"
#include "support/files.h"
#include "support/lifetime.h"
#include "support/log.h"
#include "support/settings.h"
#include "support/text.h"

namespace transom::core {
namespace {

jit::KernelInterface interface_of(const image::NativeKernel& kernel) {
  jit::KernelInterface interface{.name = kernel.name,
                                 .static_shared_bytes = kernel.shared_bytes,
                                 .max_threads = kernel.max_threads,
                                 .required_block = kernel.required_block};
  for (const image::NativeArgument& argument : kernel.arguments) {
    if (argument.kind.starts_with(kHiddenPrefix)) continue;
    interface.parameters.push_back({argument.offset, argument.size});
    interface.parameter_bytes = std::max(interface.parameter_bytes, argument.offset + argument.size);
  }
  return interface;
}

void require_same_parameters(const jit::KernelInterface& wanted, const jit::KernelInterface& native) {
  const auto describe = [](const jit::KernelInterface& kernel) {
    std::vector<std::string> parts;
    parts.reserve(kernel.parameters.size());
    for (const jit::Parameter& parameter : kernel.parameters)
      parts.push_back(text("{}@{}", parameter.size, parameter.offset));
    return join(parts, ", ");
  };
  if (describe(wanted) == describe(native)) return;
  fail(CUDA_ERROR_INVALID_IMAGE, text("the override of {} takes other arguments: their sizes and offsets are "
                                      "({}), and the program's are ({})",
                                      wanted.name, describe(native), describe(wanted)));
}

struct Override {
  Once<std::unique_ptr<NativeCode>> code;
  std::mutex mutex;
  std::set<std::string> used;
};

std::unique_ptr<NativeCode> read_override() {
  const auto path = setting("TRANSOM_OVERRIDE");
  try {
    return path ? std::make_unique<NativeCode>(read_file(*path)) : nullptr;
  } catch (const std::exception& error) {
    fail(CUDA_ERROR_INVALID_IMAGE, text("TRANSOM_OVERRIDE={}: {}", path.value_or(""), error.what()));
  }
}

}  // namespace

NativeCode::NativeCode(std::string bytes)
    : bytes_(std::move(bytes)), object_(image::read_code_object(bytes_)), executables_(devices().size()) {}

jit::ModuleInterface NativeCode::interface() const {
  jit::ModuleInterface module;
  std::ranges::transform(object_.kernels, std::back_inserter(module.kernels), interface_of);
  for (const image::NativeVariable& variable : object_.variables) {
    const uint64_t offset = variable.address - object_.variables.front().address;
    module.variables.push_back(
        {.name = variable.name, .location = {.offset = offset}, .size = variable.size});
    module.device_bytes = offset + variable.size;
  }
  return module;
}

const std::shared_ptr<hsa::Executable>& NativeCode::executable(const Device& device) {
  return executables_[device.ordinal].get([&] {
    if (!object_.gpu.empty() && object_.gpu != device.gpu.isa && !object_.gpu.ends_with("-generic")) {
      fail(CUDA_ERROR_NO_BINARY_FOR_GPU,
           text("the code object is for {}, and the GPU is {}", object_.gpu, device.gpu.isa));
    }
    return std::make_shared<hsa::Executable>(device.gpu, bytes_);
  });
}

uint64_t NativeCode::variables(const Device& device) {
  const auto& loaded = executable(device);
  return object_.variables.empty() ? 0 : loaded->variable(object_.variables.front().name);
}

bool NativeCode::has_kernel(std::string_view name) const {
  return std::ranges::count(object_.kernels, name, &image::NativeKernel::name) != 0;
}

KernelCode NativeCode::code(const Device& device, const jit::KernelInterface& wanted) {
  const image::NativeKernel& kernel =
      *std::ranges::find(object_.kernels, wanted.name, &image::NativeKernel::name);
  require_same_parameters(wanted, interface_of(kernel));
  require(kernel.argument_bytes <= kMaxParameterBytes + kMaxHiddenBytes,
          "the kernel's arguments are too large", CUDA_ERROR_INVALID_IMAGE);
  if (std::ranges::count(kernel.arguments, "hidden_hostcall_buffer", &image::NativeArgument::kind) != 0)
    log::warning(
        text("{} will fault if it reaches printf, assert or malloc, which need HIP's runtime", kernel.name));
  const jit::Gpu& gpu = *jit::find_gpu(device.gpu.isa);
  return {
      .executable = executable(device),
      .symbol = executable(device)->kernel(kernel.name),
      .resources = {.vector_registers = kernel.vector_registers,
                    .waves_per_simd = gpu.waves_per_simd(kernel.vector_registers, kernel.scalar_registers),
                    .max_threads = kernel.max_threads},
      .native = &kernel};
}

NativeCode* override_for(const std::string& kernel) {
  auto& chosen = immortal<Override>();
  NativeCode* code = chosen.code.get(read_override).get();
  if (code == nullptr || !code->has_kernel(kernel)) return nullptr;
  const std::lock_guard lock(chosen.mutex);
  if (chosen.used.insert(kernel).second) log::info(text("overriding {}", kernel));
  return code;
}

void warn_of_unused_overrides() {
  auto& chosen = immortal<Override>();
  const auto* code = chosen.code.peek();
  if (code == nullptr || *code == nullptr) return;
  const std::lock_guard lock(chosen.mutex);
  for (const jit::KernelInterface& kernel : (*code)->interface().kernels) {
    if (!chosen.used.contains(kernel.name))
      log::warning(text("the override has {}, but the program used no kernel of that name", kernel.name));
  }
}

}  // namespace transom::core
