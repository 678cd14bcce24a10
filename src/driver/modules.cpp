#include "driver/exported.h"
#include "driver/jit_options.h"

namespace transom::driver {
namespace {

using core::Library;
using core::Module;

// Unlike a library, a module reports what is wrong with its image at once.
CUmodule load_module(const JitOptions& options, const std::function<image::Image()>& read) {
  const auto& context = core::checked_context();
  std::shared_ptr<Library> library;
  options.report_on([&] {
    library = std::make_shared<Library>(read(), Library::Bytes::kCopy);
    library->read_now();
  });
  if (core::NativeCode* native = library->native_code()) native->variables(context->device);
  const auto module = library->module_in(context);
  module->owns_library = true;
  return handle_of(*module);
}

}  // namespace

void cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count, CUjit_option* options,
                        void** values) {
  require(image != nullptr, "the image is null");
  out(module).set(load_module({count, options, values}, [&] { return image::image_at(image); }));
}

void cuModuleLoadData(CUmodule* module, const void* image) {
  driver::cuModuleLoadDataEx(module, image, 0, nullptr, nullptr);
}

void cuModuleLoad(CUmodule* module, const char* path) {
  const std::string bytes = read_code_file(path);
  out(module).set(load_module({0, nullptr, nullptr}, [&] { return image_in(bytes); }));
}

void cuModuleUnload(CUmodule handle) {
  const auto module = core::find<Module>(handle);
  require(module->owns_library, "the module belongs to a library, and ends with it",
          CUDA_ERROR_NOT_PERMITTED);
  module->unload();
}

void cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) { out(mode).set(CU_MODULE_LAZY_LOADING); }

void cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  const auto module = core::find<Module>(handle);
  const auto kernel = module->library->find_kernel(&deref(name));
  if (!kernel) fail(CUDA_ERROR_NOT_FOUND);
  out(function).set(handle_of(*module->function(kernel)));
}

void cuModuleGetFunctionCount(unsigned* count, CUmodule module) {
  out(count).set(core::find<Module>(module)->library->interface().kernels.size());
}

void cuModuleEnumerateFunctions(CUfunction* functions, unsigned count, CUmodule module) {
  const auto& kernels = core::find<Module>(module)->library->interface().kernels;
  for (size_t index = 0;
       CUfunction& function : array_of(functions, std::min<size_t>(count, kernels.size()))) {
    driver::cuModuleGetFunction(&function, module, kernels[index++].name.c_str());
  }
}

void cuModuleGetGlobal_v2(CUdeviceptr* address, size_t* size, CUmodule handle, const char* name) {
  require(address != nullptr || size != nullptr, "neither the address nor the size is asked for");
  const auto module = core::find<Module>(handle);
  const jit::Variable* variable = module->library->find_variable(&deref(name));
  if (variable == nullptr) fail(CUDA_ERROR_NOT_FOUND);
  set_if_wanted(address, module->variables().of(variable->location));
  set_if_wanted(size, variable->size);
}

}  // namespace transom::driver
