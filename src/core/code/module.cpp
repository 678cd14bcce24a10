#include "core/code/module.h"

#include <cstring>
#include <utility>

#include "core/stream/current_context.h"

namespace transom::core {
namespace {

// The start of the device block, as far as it has initialisers.
std::string initial_device_bytes(const jit::ModuleInterface& layout, const VariableAddresses& addresses) {
  std::string bytes;
  const auto write = [&](uint64_t offset, std::string_view part) {
    if (part.empty()) return;
    bytes.resize(std::max(bytes.size(), offset + part.size()));
    part.copy(bytes.data() + offset, part.size());
  };
  for (const jit::Variable& variable : layout.variables) {
    if (variable.location.block == jit::Block::kDevice)
      write(variable.location.offset, variable.initial_bytes);
  }
  for (const jit::Relocation& relocation : layout.relocations) {
    const uint64_t target = addresses.of(relocation.target);
    const auto part = std::string_view(reinterpret_cast<const char*>(&target), sizeof target)
                          .substr(relocation.first_byte, relocation.byte_count);
    if (relocation.place.block == jit::Block::kDevice) {
      write(relocation.place.offset, part);
    } else {
      part.copy(reinterpret_cast<char*>(addresses.of(relocation.place)), part.size());
    }
  }
  return bytes;
}

}  // namespace

Module::Module(std::shared_ptr<Context> context, std::shared_ptr<Library> library)
    : ContextObject(std::move(context)), library(std::move(library)) {}

Module::Variables Module::create_variables() {
  const jit::ModuleInterface& layout = library->interface();
  Variables made{{.managed = library->managed_variables()}};
  std::shared_ptr<hsa::Memory> memory;
  if (NativeCode* native = library->native_code()) {
    made.addresses.device = native->variables(context->device);
  } else if (layout.device_bytes != 0) {
    memory = std::make_shared<hsa::Memory>(hsa::zeroed_on_gpu(context->device.gpu, layout.device_bytes));
    made.addresses.device = memory->address();
  }
  if (layout.device_bytes != 0) {
    made.allocation =
        std::make_shared<Allocation>(Allocation::Kind::kDevice, Allocation::Origin::kModule, context,
                                     made.addresses.device, layout.device_bytes, memory);
  }
  const std::string initial = initial_device_bytes(layout, made.addresses);
  if (!initial.empty())
    hsa::copy_now(reinterpret_cast<void*>(made.addresses.device), initial.data(), initial.size());
  if (made.allocation) add_allocation(made.allocation);
  return made;
}

const VariableAddresses& Module::variables() {
  return variables_.get([&] { return create_variables(); }).addresses;
}

std::shared_ptr<Function> Module::function(const std::shared_ptr<Kernel>& kernel) {
  const std::lock_guard lock(mutex_);
  auto& function = functions_[kernel.get()];
  if (!function) {
    function = std::make_shared<Function>(shared_from_this(), kernel);
    publish(function);
  }
  return function;
}

std::shared_ptr<DeferredFunctions> Module::deferred_functions(const jit::Frame& frame) {
  const std::lock_guard lock(mutex_);
  auto& functions = deferred_[frame];
  if (!functions) functions = std::make_shared<DeferredFunctions>(library, context->device, frame);
  return functions;
}

std::shared_ptr<Object> Module::object_for(uint64_t variable,
                                           const std::function<std::shared_ptr<Object>()>& make) {
  const std::lock_guard lock(mutex_);
  auto& object = objects_[variable];
  if (!object) publish_object(object = make());
  return object;
}

void Module::unload() {
  std::unique_lock lock(mutex_);
  const bool may_be_in_use = !functions_.empty() || variables_.peek() != nullptr;
  lock.unlock();
  if (may_be_in_use && context->sticky_error->code() == 0) context->synchronize();
  retire(*this);
}

void Module::on_retire() {
  std::unique_lock lock(mutex_);
  const auto functions = std::exchange(functions_, {});
  const auto objects = std::exchange(objects_, {});
  lock.unlock();
  for (const auto& [variable, object] : objects) retire(*object);
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order will do.
  for (const auto& [kernel, function] : functions) retire(*function);
  if (const Variables* made = variables_.peek(); made != nullptr && made->allocation)
    remove_allocation(*made->allocation);
  library->forget_module(*this);
  if (owns_library) library->on_retire();
}

std::shared_ptr<Function> find_function(CUfunction handle, const std::shared_ptr<Context>& context) {
  auto object = find_object(reinterpret_cast<uint64_t>(handle));
  if (object && typeid(*object) == typeid(Kernel)) {
    const auto kernel = std::static_pointer_cast<Kernel>(std::move(object));
    const auto& wanted = context ? context : current_context();
    auto function = std::static_pointer_cast<Function>(find_object(kernel->last_function));
    if (function && function->context.get() == &wanted->home()) return function;
    function = kernel->library->module_in(wanted)->function(kernel);
    kernel->last_function = function->id();
    return function;
  }
  auto function = as_kind<Function>(std::move(object));
  if (!function)
    fail_on_handle(reinterpret_cast<uint64_t>(handle), Function::kNoun, CUDA_ERROR_INVALID_HANDLE);
  return function;
}

}  // namespace transom::core
