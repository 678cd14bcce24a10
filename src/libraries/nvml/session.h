// What NVML's functions share.
#pragma once
#include <string_view>

#include "libraries/nvml/exported.h"
#include "libraries/nvml/inventory.h"
#include "support/api_error.h"

namespace transom::nvml {

enum Code {
  kUninitialized = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNotFound = 6,
  kInsufficientSize = 7,
  kDriverNotLoaded = 9,
  kVersionMismatch = 25
};

template <class T>
T& argument(T* pointer) {
  require(pointer != nullptr, "a required pointer is null", kInvalidArgument);
  return *pointer;
}

const GpuRecord& checked(Device device);
void give_text(std::string_view value, char* buffer, unsigned size);

}  // namespace transom::nvml
