// The GPUs that can be emulated. Each has the real limits in each of its processors.
#pragma once
#include <cstdint>
#include <span>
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

constexpr unsigned kMaxGpus = 8;
// A processor hosts whole workgroups: a compute unit on CDNA, a pair of them on RDNA.
constexpr unsigned kSimdsPerProcessor = 4;
constexpr u64 kVramBytes = u64{8} << 30;
constexpr u64 kLdsAperture = u64{1} << 48;
constexpr u64 kScratchAperture = u64{2} << 48;
constexpr u64 kRealtimeHertz = 100'000'000;
constexpr u32 kJunk = 0xdeadbeef;

// The layout of instructions' immediates and of buffer descriptors.
enum class Encoding { kGfx9, kGfx10, kGfx11, kGfx12 };

// What lies between a GPU and the host's memory. PCIe itself has only add, swap and compare-and-swap.
enum class HostLink {
  kPcie,                 // Any other atomic does nothing, and returns zero.
  kPcieWithLoadOpStore,  // Any other becomes a load and a store, which only this GPU sees as one.
  kCoherent,
};

enum Feature : u32 {
  kWave32 = 1 << 0,       // Its native wave. A wave64 runs as two halves.
  kPairedUnits = 1 << 1,  // Two compute units make a workgroup processor.
  kApu = 1 << 2,
  kLargeBar = 1 << 3,            // The host can reach all of its VRAM.
  kArchitectedScratch = 1 << 4,  // The hardware, not the kernel, sets FLAT_SCRATCH.
  kFineScratchGranule = 1 << 5,  // A wave's scratch is counted in units of 256 bytes, not 1,024.
  kPackedThreadIds = 1 << 6,
  kArchitectedGroupIds = 1 << 7,  // They come in trap registers.
  kArgumentPreload = 1 << 8,
  kIeeeModeBits = 1 << 9,         // MODE has the bits IEEE and DX10_CLAMP.
  kStoreCounter = 1 << 10,        // What returns nothing is not counted with the loads.
  kKeepsUpperHalves = 1 << 11,    // Every 16-bit result leaves the rest of its register alone.
  kTrue16 = 1 << 12,              // Operands name halves of registers: v1.l and v1.h.
  kSramEcc = 1 << 13,             // Loads write whole registers, so a d16 load clears the other half.
  kOcpByteFloats = 1 << 14,       // FP8 and BF8 follow the OCP, not CDNA 3.
  kFabricFloatAtomics = 1 << 15,  // Floating-point atomics work on fine-grained memory.
  kDenormalAtomicAdd = 1 << 16,   // An atomic addition of floats outside LDS keeps denormals.
  kDuplicatedMatrices = 1 << 17,  // WMMA wants its factors in each group of 16 lanes.
  kWideCycleCounter = 1 << 18,    // SHADER_CYCLES has more than 20 bits.
  kScalarReadHazards = 1 << 19,   // See isa/scalar_hazards.h.
  kSoftwareWaitStates = 1 << 20,  // See isa/wait_states.h.
  kCdna3Pipeline = 1 << 21,       // A faster matrix unit, and more wait states elsewhere.
  kSeveralDies = 1 << 22,         // Each has a second-level cache that the others do not see.
  // These three are explained by their rules in isa/wait_states.cpp.
  kVectorHazards = 1 << 23,
  kEarlyDualIssue = 1 << 24,
  kEarlyTranscendentals = 1 << 25,
  kUnsafeFloatPairs = 1 << 26,  // See isa/errata.cpp.
};

// What a SIMD shares out among its waves, in whole granules.
struct RegisterFile {
  unsigned size;  // Zero if it never limits them.
  unsigned granule;
};

struct GpuModel {
  const char* name;
  unsigned version;  // As the kernel driver reports it.
  unsigned family;
  unsigned device_id;
  Encoding encoding;
  HostLink host_link;
  unsigned waves_per_simd;
  RegisterFile vector_file;  // At the native wave size.
  RegisterFile scalar_file;
  u32 lds_bytes;  // In a compute unit, and the most that a workgroup may have.
  u32 lds_granule;
  u32 features;

  bool has(Feature feature) const { return (features & feature) != 0; }
  unsigned native_lanes() const { return has(kWave32) ? 32 : 64; }
  unsigned units_per_processor() const { return has(kPairedUnits) ? 2 : 1; }
};

std::span<const GpuModel> gpu_models();
// Null if there is none of that name.
const GpuModel* find_gpu_model(std::string_view name);
std::string gpu_model_names();

// The clock behind timestamps and the kernels' counters.
u64 nanoseconds();
inline u64 realtime_ticks() { return nanoseconds() / (1'000'000'000 / kRealtimeHertz); }

}  // namespace transom::emulator
