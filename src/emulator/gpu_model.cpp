#include "emulator/gpu_model.h"

#include <ctime>

namespace transom::emulator {
namespace {

using enum Encoding;
using enum HostLink;

constexpr u32 kCdna2 =
    kLargeBar | kPackedThreadIds | kArgumentPreload | kIeeeModeBits | kSramEcc | kSoftwareWaitStates;
constexpr u32 kCdna3 = kCdna2 | kArchitectedScratch | kFabricFloatAtomics | kCdna3Pipeline | kSeveralDies;
constexpr u32 kCdna4 = kCdna3 | kOcpByteFloats | kUnsafeFloatPairs;

constexpr u32 kRdna = kWave32 | kPairedUnits | kStoreCounter | kKeepsUpperHalves;
constexpr u32 kRdna2 = kRdna | kIeeeModeBits;
constexpr u32 kSinceRdna3 =
    kRdna | kArchitectedScratch | kFineScratchGranule | kPackedThreadIds | kTrue16 | kVectorHazards;
constexpr u32 kRdna3 = kSinceRdna3 | kIeeeModeBits | kDuplicatedMatrices | kEarlyDualIssue;
constexpr u32 kRdna4 = kSinceRdna3 | kArchitectedGroupIds | kOcpByteFloats | kFabricFloatAtomics |
                       kDenormalAtomicAdd | kWideCycleCounter | kScalarReadHazards;

// clang-format off
constexpr GpuModel kModels[] = {
//   name       version family device  encoding host link          waves  vector     scalar     LDS, granule
    {"gfx90a",   90010, 141, 0x740f, kGfx9,  kPcie,                 8, { 512,  8}, {800, 16},  64 << 10,  512, kCdna2},
    {"gfx942",   90402, 141, 0x74a1, kGfx9,  kPcieWithLoadOpStore,  8, { 512,  8}, {800, 16},  64 << 10,  512, kCdna3},
    {"gfx950",   90500, 141, 0x75a0, kGfx9,  kPcieWithLoadOpStore,  8, { 512,  8}, {800, 16}, 160 << 10, 1280, kCdna4},
    {"gfx1030", 100300, 143, 0x73bf, kGfx10, kPcie,                16, {1024, 16}, {},         64 << 10,  512, kRdna2},
    {"gfx1100", 110000, 145, 0x744c, kGfx11, kPcie,                16, {1536, 24}, {},         64 << 10,  512, kRdna3 | kEarlyTranscendentals},
    {"gfx1151", 110501, 150, 0x1586, kGfx11, kCoherent,            16, {1536, 24}, {},         64 << 10,  512, kRdna3 | kApu | kLargeBar},
    {"gfx1201", 120001, 152, 0x7550, kGfx12, kPcieWithLoadOpStore, 16, {1536, 24}, {},         64 << 10,  512, kRdna4},
};
// clang-format on

}  // namespace

std::span<const GpuModel> gpu_models() { return kModels; }

const GpuModel* find_gpu_model(std::string_view name) {
  for (const GpuModel& model : kModels) {
    if (name == model.name) return &model;
  }
  return nullptr;
}

std::string gpu_model_names() {
  std::string names;
  for (const GpuModel& model : kModels) names.append(names.empty() ? "" : ", ").append(model.name);
  return names;
}

u64 nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);  // The clock that ROCr takes for the system's.
  return now.tv_sec * u64{1'000'000'000} + now.tv_nsec;
}

}  // namespace transom::emulator
