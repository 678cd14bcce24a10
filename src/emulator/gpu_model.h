// The GPUs that can be emulated. Each is small, with the real limits in each of its processors.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>

namespace transom::emulator {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;

constexpr unsigned kMostGpus = 8;
// A processor hosts whole workgroups: a compute unit on CDNA, a pair of them on RDNA.
constexpr unsigned kProcessors = 4;
constexpr unsigned kSimdsPerProcessor = 4;
constexpr u32 kWorkgroupLdsLimit = 64 << 10;
constexpr u64 kVramBytes = u64{8} << 30;
constexpr u64 kLdsAperture = u64{1} << 48;
constexpr u64 kScratchAperture = u64{2} << 48;
constexpr u64 kRealtimeHertz = 100'000'000;
constexpr u32 kJunk = 0xdeadbeef;

struct GpuModel {
  const char* name;
  unsigned version;  // As the kernel driver reports it.
  unsigned family;
  unsigned device_id;
  unsigned waves_per_simd;
  unsigned register_file;     // Vector registers in a SIMD, at the native wave size.
  unsigned register_granule;  // The unit in which a wave is given them.
  bool architected_scratch;   // The hardware, not the kernel, sets FLAT_SCRATCH.
  bool packed_thread_ids;
  bool coherent_float_atomics;  // They work on fine-grained memory, and keep denormals.

  unsigned generation() const { return version / 10000; }
  bool is_cdna() const { return generation() == 9; }
  unsigned native_lanes() const { return is_cdna() ? 64 : 32; }
  unsigned units_per_processor() const { return is_cdna() ? 1 : 2; }
};

// Null if there is none of that name.
const GpuModel* find_gpu_model(std::string_view name);
std::string gpu_model_names();

// The clock behind timestamps and the kernels' counters.
u64 nanoseconds();
inline u64 realtime_ticks() { return nanoseconds() / (1'000'000'000 / kRealtimeHertz); }

}  // namespace transom::emulator
