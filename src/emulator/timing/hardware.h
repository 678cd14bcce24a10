// The speeds of full-size GPUs, for estimates. docs/timing.md has their sources.
#pragma once
#include <array>

#include "emulator/isa/instruction.h"

namespace transom::emulator::timing {

// In cycles of one SIMD, for a wave of the native size.
struct IssueCost {
  unsigned interval;
  unsigned latency;
};

struct MemoryLevel {
  double bytes;
  double latency;  // In cycles.
  double gigabytes_per_second;
};

struct Hardware {
  const char* name;
  unsigned compute_units;
  unsigned dies;  // Each has a second-level cache of its own.
  double gigahertz;

  unsigned issue_interval;  // Between any two instructions of a wave.
  std::array<IssueCost, kRates> vector;
  // Multiplications in a cycle, for elements of up to 4, 8, 16, 19 and 64 bits.
  std::array<unsigned, 5> matrix_rates;
  bool has_matrix_unit;  // Otherwise matrix instructions occupy the vector ALU.

  unsigned lds_latency;
  unsigned scalar_cache_latency;
  unsigned line_bytes;
  unsigned first_cache_bytes;
  unsigned first_cache_latency;
  unsigned first_cache_width;  // Bytes in a cycle.
  MemoryLevel second_cache;    // The size is one die's.
  MemoryLevel infinity_cache;  // Its size is zero if there is none.
  MemoryLevel dram;
  double bus_gigabytes_per_second;

  double packet_nanoseconds;  // In order, with fences of agent scope.
  double round_trip_nanoseconds;
};

// Whether TRANSOM_PROFILE is set.
bool is_on();
// Whether only the workgroups that the estimate observes are run.
bool runs_samples_only();

// Throws if there are no figures for the model.
const Hardware& hardware_of(const GpuModel& model);
// An emulated GPU is small, except for an estimate: programs size their grids by it.
unsigned processors_of(const GpuModel& model);

}  // namespace transom::emulator::timing
