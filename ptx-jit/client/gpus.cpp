#include <algorithm>

#include "ptx-jit/client/translator.h"
#include "support/arithmetic.h"

namespace transom::jit {
namespace {

constexpr uint32_t kLds = 64 * 1024;

// clang-format off
constexpr Gpu kGpus[] = {
    // name     lanes LDS  generation registers granule waves timer
    {"gfx90a",  64,   kLds,  9,        512,       8,     8,    40},
    {"gfx942",  64,   kLds,  9,        512,       8,     8,    10},
    {"gfx1030", 32,   kLds, 10,       1024,      16,    16,    10},
    {"gfx1031", 32,   kLds, 10,       1024,      16,    16,    10},
    {"gfx1032", 32,   kLds, 10,       1024,      16,    16,    10},
    {"gfx1033", 32,   kLds, 10,       1024,      16,    16,    10},
    {"gfx1034", 32,   kLds, 10,       1024,      16,    16,    10},
    {"gfx1035", 32,   kLds, 10,       1024,      16,    16,    10},
    {"gfx1036", 32,   kLds, 10,       1024,      16,    16,    10},
    {"gfx1100", 32,   kLds, 11,       1536,      24,    16,    10},
    {"gfx1101", 32,   kLds, 11,       1536,      24,    16,    10},
    {"gfx1102", 32,   kLds, 11,       1024,      16,    16,    10},
    {"gfx1103", 32,   kLds, 11,       1024,      16,    16,    10},
    {"gfx1150", 32,   kLds, 11,       1024,      16,    16,    10},
    {"gfx1151", 32,   kLds, 11,       1536,      24,    16,    10},
    {"gfx1152", 32,   kLds, 11,       1024,      16,    16,    10},
    {"gfx1200", 32,   kLds, 12,       1536,      24,    16,    10},
    {"gfx1201", 32,   kLds, 12,       1536,      24,    16,    10},
};
// clang-format on

}  // namespace

const Gpu* find_gpu(std::string_view name) {
  for (const Gpu& gpu : kGpus) {
    if (gpu.name == name) return &gpu;
  }
  return nullptr;
}

std::vector<std::string> gpu_names() {
  std::vector<std::string> names;
  for (const Gpu& gpu : kGpus) names.emplace_back(gpu.name);
  return names;
}

uint32_t Gpu::waves_per_simd(uint32_t vector_registers) const {
  const uint32_t allocated = align_up(std::max(vector_registers, 1U), register_granule);
  return std::min(registers_per_simd / allocated, max_waves_per_simd);
}

}  // namespace transom::jit
