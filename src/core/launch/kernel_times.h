// Kernels in the run's report, and in its trace, with the times at which the GPU ran them.
#pragma once
#include "core/stream/stream.h"

namespace transom::core {

// Call it only while recording. In a trace, it gives the dispatch a timer.
void record_kernel(Stream& stream, const std::string& name, Dispatch& dispatch);
void record_finished_kernels();

}  // namespace transom::core
