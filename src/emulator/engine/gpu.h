#pragma once
#include "emulator/address_space.h"
#include "emulator/caches/stale_reads.h"
#include "emulator/engine/kernel.h"
#include "emulator/timing/kernel_estimate.h"

namespace transom::emulator {

// What a workgroup takes from the processor that hosts it.
struct Footprint {
  // The least common multiple of 1 to 16, so that any wave's share of a SIMD is a whole number.
  static constexpr u32 kWholeSimd = 720720;
  u32 simd_share = 0;
  u32 lds_bytes = 0;
  u32 barriers = 0;
};

struct Gpu {
  static constexpr u32 kFirstId = 0x5a00;

  Gpu(const GpuModel& gpu_model, unsigned position)
      : model(gpu_model), index(position), in_use(timing::processors_of(model)) {}

  u32 id() const { return kFirstId + index; }
  Footprint capacity() const {
    const unsigned units = model.units_per_processor();
    return {kSimdsPerProcessor * Footprint::kWholeSimd, units * model.lds_bytes, units * 16};
  }

  const GpuModel& model;
  const unsigned index;
  AddressSpace memory;
  const std::unique_ptr<CacheShadow> cache_shadow =
      (default_strictness().checks & kStaleReads) != 0 ? std::make_unique<CacheShadow>(model) : nullptr;
  // The rest belongs to the scheduler.
  KernelCache kernels;
  std::vector<Footprint> in_use;  // Of each processor.
  timing::CacheHistory cache_history;
  double estimated_free = 0;
  // A page fault takes all of the process's queues off the GPU. The kernel driver never puts them back; here
  // they return once no queue that has faulted is left.
  unsigned faulted_queues = 0;
};

}  // namespace transom::emulator
