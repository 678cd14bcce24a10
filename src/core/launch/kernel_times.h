// Kernels in the run's report, in its trace and in CUPTI's records, with the times at which the GPU ran them.
#pragma once
#include "core/launch/launch.h"
#include "stubs/own_table.h"

namespace transom::core {

bool is_recording_kernels();
bool is_timing_kernels();
// Call these only while recording. If the times are wanted, the second gives the dispatch a timer.
void count_kernel(const KernelLaunch& launch);
void record_kernel(Stream& stream, const KernelLaunch& launch, Dispatch& dispatch);
void record_finished_kernels();
void watch_kernels(const stubs::KernelWatcher* watcher);

}  // namespace transom::core
