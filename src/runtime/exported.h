// The runtime API's functions. Those that stubs/runtime.tsv forwards to the driver have no code here.
#pragma once
#include <cstdint>

#include "generated/driver_calls.h"
#include "generated/runtime_functions.h"
#include "runtime/cuda11.h"
#include "runtime/cuda12.h"
#include "runtime/registration.h"
#include "stubs/implicit_context.h"

namespace transom::runtime {

// Of the library that this code is linked into: 11080, 12090 or 13000.
extern const int kVersion;

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

using stubs::current_device;
using stubs::primary_context;
using stubs::require_context;

}  // namespace transom::runtime
