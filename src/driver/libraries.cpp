#include "core/device/capability.h"
#include "driver/exported.h"
#include "driver/jit_options.h"

namespace transom::driver {
namespace {

using core::Library;

Library::Bytes bytes_policy(CUlibraryOption* options, void** values, unsigned count) {
  require(count == 0 || (options != nullptr && values != nullptr), "the library options are null");
  auto policy = Library::Bytes::kCopy;
  for (unsigned index = 0; index < count; ++index) {
    require(options[index] >= 0 && options[index] < CU_LIBRARY_NUM_OPTIONS, "a library option is unknown");
    if (options[index] == CU_LIBRARY_BINARY_IS_PRESERVED && values[index] != nullptr)
      policy = Library::Bytes::kBorrow;
  }
  return policy;
}

// The runtime loads all of a program's fatbins, so those are not read until they are used.
CUlibrary load_library(const JitOptions& options, Library::Bytes bytes,
                       const std::function<image::Image()>& read) {
  std::shared_ptr<Library> library;
  options.report_on([&] {
    const image::Image image = read();
    library = std::make_shared<Library>(image, bytes);
    core::expect_module(image);
    if (!std::ranges::all_of(image.parts, image::is_fatbin)) library->read_now();
  });
  return publish(library);
}

}  // namespace

void cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option* jit_options, void** jit_values,
                       unsigned jit_count, CUlibraryOption* options, void** values, unsigned count) {
  require(code != nullptr, "the image is null");
  out(library).set(load_library({jit_count, jit_options, jit_values}, bytes_policy(options, values, count),
                                [&] { return image::image_at(code); }));
}

void cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option* jit_options, void** jit_values,
                           unsigned jit_count, CUlibraryOption* options, void** values, unsigned count) {
  require(bytes_policy(options, values, count) == Library::Bytes::kCopy,
          "a file's bytes cannot be preserved");
  const std::string bytes = read_code_file(path);
  out(library).set(load_library({jit_count, jit_options, jit_values}, Library::Bytes::kCopy,
                                [&] { return image_in(bytes); }));
}

void cuLibraryUnload(CUlibrary library) { core::find<Library>(library)->unload(); }

void cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  out(module).set(handle_of(*core::find<Library>(library)->module_in(core::current_context())));
}

void cuLibraryGetKernel(CUkernel* handle, CUlibrary library, const char* name) {
  const auto kernel = core::find<Library>(library)->find_kernel(&deref(name));
  if (!kernel) fail(CUDA_ERROR_NOT_FOUND);
  out(handle).set(handle_of(*kernel));
}

void cuLibraryGetKernelCount(unsigned* count, CUlibrary library) {
  out(count).set(core::find<Library>(library)->interface().kernels.size());
}

void cuLibraryEnumerateKernels(CUkernel* handles, unsigned count, CUlibrary library) {
  const auto& kernels = core::find<Library>(library)->interface().kernels;
  for (size_t index = 0; CUkernel& handle : array_of(handles, std::min<size_t>(count, kernels.size()))) {
    driver::cuLibraryGetKernel(&handle, library, kernels[index++].name.c_str());
  }
}

void cuLibraryGetGlobal(CUdeviceptr* address, size_t* size, CUlibrary library, const char* name) {
  CUmodule module = nullptr;
  driver::cuLibraryGetModule(&module, library);
  driver::cuModuleGetGlobal_v2(address, size, module, name);
}

void cuLibraryGetManaged(CUdeviceptr* address, size_t* size, CUlibrary handle, const char* name) {
  require(address != nullptr || size != nullptr, "neither the address nor the size is asked for");
  const auto library = core::find<Library>(handle);
  const jit::Variable* variable = library->find_variable(&deref(name));
  if (variable == nullptr || variable->location.block != jit::Block::kManaged) fail(CUDA_ERROR_NOT_FOUND);
  set_if_wanted(address, library->managed_variables() + variable->location.offset);
  set_if_wanted(size, variable->size);
}

}  // namespace transom::driver
