// Kernels in the run's report, and in its trace, with the times at which the GPU ran them.
#pragma once
#include "core/stream/stream.h"

namespace transom::core {

// Calls `dispatch`, which puts one kernel into the stream.
void record_kernel(Stream& stream, const std::string& name, const std::function<void()>& dispatch);
void record_finished_kernels();

}  // namespace transom::core
