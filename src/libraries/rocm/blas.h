// The bridge to rocBLAS and rocSOLVER.
#pragma once
#include "libraries/rocm/abi.h"
#include "libraries/rocm/call.h"

namespace transom::rocm {

// Where alpha, beta and results such as a norm are.
enum class Scalars { kOnHost, kOnDevice };

bool run_blas(CUstream stream, Scalars scalars, const char* name,
              const std::function<int(void*)>& with_handle);

// Calls the function with a rocBLAS handle and these arguments. Returns false, having done nothing, if it is
// not installed, if it lacks this case or this GPU, or if it would wait for the GPU in a capture or with
// scalars on the device.
template <class... Parameters>
bool call_blas(CUstream stream, Scalars scalars, BlasFunction<Parameters...> function,
               std::type_identity_t<Parameters>... arguments) {
  return run_blas(stream, scalars, function.name, [&](void* handle) {
    return Function<void*, Parameters...>{function.name}.status(handle, arguments...);
  });
}

}  // namespace transom::rocm
