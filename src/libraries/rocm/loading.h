// Finds rocBLAS, rocSOLVER, and the HIP that they depend on.
#pragma once
#include <string_view>

#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/text.h"

namespace transom::rocm {

// Null if it is not installed.
void* find_rocm_function(const char* name);

// Returns its status, or -1 if it is not installed.
template <class... Arguments>
int call_rocm_function(const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(find_rocm_function(name));
  return function == nullptr ? -1 : function(arguments...);
}

template <class... Arguments>
void call_or_fail(const char* name, Arguments... arguments) {
  if (const int status = call_rocm_function(name, arguments...))
    fail(CUDA_ERROR_UNKNOWN, text("{} failed with {}", name, status));
}

// Whether rocBLAS has its matrix products for a GPU such as "gfx1100". Without them, it aborts the process.
bool rocblas_has_kernels_for(std::string_view isa);

}  // namespace transom::rocm
