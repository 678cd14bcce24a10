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

// What can limit a kernel. First come the units that each SIMD has, then each compute unit's, then the GPU's.
enum Bound : u8 {
  kByVectorAlu,
  kByTranscendentals,
  kByMatrixUnit,
  kByScalarAlu,
  kByLds,
  kByFirstCache,
  kBySecondCache,
  kByInfinityCache,
  kByDram,
  kByBus,
  kByLatency,  // No unit is busy for half of the time.
  kBounds,
};

// One launch, on a full-size GPU. The counts are extrapolated from a few workgroups.
struct KernelEstimate {
  double nanoseconds = 0;
  Bound bound = kByLatency;
  double load = 0;  // Of the busiest unit.
  double instructions = 0;
  double lds_cycles = 0;
  double conflict_cycles = 0;
};
void record_estimate(const std::string& kernel, const KernelEstimate& estimate);

// Where the whole run's estimated time goes.
enum class Stretch { kKernels, kPackets, kCopies, kRoundTrips };
void record_timeline(Stretch stretch, double nanoseconds);

enum class BusTraffic { kKernels, kCopyEngines, kMigrations };
void record_bus_traffic(const GpuModel& gpu, BusTraffic cause, u64 bytes);
// A call to the kernel driver that allocates, maps, frees or asks about memory.
void record_memory_call();

// Adds the counts to the file, and starts them again from zero.
void write_statistics();

}  // namespace transom::emulator
