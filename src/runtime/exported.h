// The runtime API's functions. Those that stubs/runtime.tsv forwards to the driver have no code here.
#pragma once
#include <cstdint>

#include "generated/driver_calls.h"
#include "generated/runtime_functions.h"
#include "runtime/cuda11.h"
#include "runtime/cuda12.h"
#include "runtime/registration.h"

namespace transom::runtime {

// Of the library that this code is linked into: 11080, 12090 or 13000.
extern const int kVersion;

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

// Starts the driver, and makes the thread's device's primary context current unless another context is.
void require_context();
// The device's primary context, which is started if need be.
CUcontext primary_context(int device);

}  // namespace transom::runtime
