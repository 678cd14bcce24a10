// The context that the runtime and the maths libraries use when the application has made none current.
#pragma once
#include "stubs/own_table.h"

namespace transom::stubs {

// The thread's device while it has no context.
inline constinit thread_local int default_device = 0;

const OwnTable& own_table();

int current_device();
// The device's primary context, which is started if need be. The library keeps one reference to it.
CUcontext primary_context(int device);
void reset_primary_context(int device);

// Starts the driver, and makes the thread's device's primary context current unless another context is.
void require_context();

}  // namespace transom::stubs
