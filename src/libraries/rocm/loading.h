// Finds ROCm's libraries, and the HIP and ROCr that they depend on.
#pragma once
#include <memory>
#include <string>
#include <string_view>

#include "stubs/cuda_driver.h"
#include "support/api_error.h"
#include "support/text.h"

namespace transom::rocm {

// The name's prefix says which library has it. Null if that is not installed. HIP's and ROCr's functions are
// found once one of the libraries is loaded.
void* find_function(const char* name);

// Whether the library of `function` has its Tensile kernels for a GPU such as "gfx1100". Without them,
// rocBLAS aborts the process.
bool has_tensile_kernels(const char* function, std::string_view isa);

// A function of ROCm's that returns a status, of which 0 is success.
template <class... Parameters>
struct Function {
  const char* name;

  bool is_installed() const { return find_function(name) != nullptr; }

  // -1 if it is not installed.
  int status(Parameters... arguments) const {
    const auto address = reinterpret_cast<int (*)(Parameters...)>(find_function(name));
    return address == nullptr ? -1 : address(arguments...);
  }

  void operator()(Parameters... arguments) const {
    if (const int result = status(arguments...))
      fail(CUDA_ERROR_UNKNOWN, text("{} failed with {}", name, result));
  }
};

// An object of ROCm's, such as a descriptor.
using Owned = std::shared_ptr<void>;

template <class... Parameters>
Owned make_owned(Function<void**, Parameters...> create, Function<void*> destroy,
                 std::type_identity_t<Parameters>... arguments) {
  void* object = nullptr;
  create(&object, arguments...);
  return {object, [destroy](void* made) { destroy.status(made); }};
}

}  // namespace transom::rocm
