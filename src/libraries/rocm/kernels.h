// HIP's kernels, as kernels of our driver. HIP picks the code for the GPU out of a library's bundles and
// gives it to ROCr, whose loader tells us where it is.
#pragma once
#include "libraries/rocm/call.h"

namespace transom::rocm {

struct NativeKernel {
  CUkernel kernel = nullptr;
  int max_threads = 0;
  struct Parameter {
    size_t offset, size;
  };
  std::vector<Parameter> parameters;
};

// `load` makes a module of HIP's, and returns it or null.
void* note_module(const std::function<void*()>& load);
void note_function(void* function, void* module, const char* name);
void forget_module(void* module);

// For a function of a module, and for the host's name for a kernel that is linked into the library.
std::shared_ptr<const NativeKernel> kernel_of_function(void* function);
std::shared_ptr<const NativeKernel> kernel_of_symbol(const Gpu& gpu, const void* symbol);

}  // namespace transom::rocm
