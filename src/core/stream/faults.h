// Memory faults. One halts its GPU for the whole process, and ROCr reports only the process's first.
#pragma once
#include "hsa/system.h"

namespace transom::core {

// ROCr's report. Fails every context on that GPU.
void on_memory_fault(hsa_agent_t gpu, uint64_t address);

// From now on, finds the faults that ROCr will not report, by asking each GPU in use whether it still runs.
void watch_for_unreported_faults();

// Throws if a fault has halted the GPU, and it has not run since.
void require_running_gpu(const hsa::Gpu& gpu);

}  // namespace transom::core
