// Counts of what ran, written to the file that TRANSOM_STATS names when the process exits.
#pragma once
#include <array>
#include <numeric>
#include <string>

#include "emulator/gpu_model.h"

namespace transom::emulator {

enum Category : u8 {
  kScalarAlu,
  kVectorAlu,
  kMatrix,
  kBranch,
  kScalarMemory,
  kGlobalMemory,
  kFlatMemory,
  kScratchMemory,
  kLdsMemory,
  kWaitOrHint,
  kUncounted,  // A step that the decoder added.
};

using InstructionCounts = std::array<u64, kUncounted + 1>;

inline u64 total(const InstructionCounts& counts) { return std::reduce(counts.begin(), counts.end()); }

// The name of ROCr's copy and fill kernels, which have no symbols.
constexpr const char* kBuiltinKernelName = "rocr_builtin";

bool belongs_to_runtime(const std::string& kernel);

void record_launch(const std::string& kernel, const InstructionCounts& counts);

enum class BusTraffic { kKernels, kCopyEngines, kMigrations };
void record_bus_traffic(const GpuModel& gpu, BusTraffic cause, u64 bytes);
// A call to the kernel driver that allocates, maps, frees or asks about memory.
void record_memory_call();

}  // namespace transom::emulator
