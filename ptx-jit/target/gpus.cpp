#include "ptx-jit/target/gpus.h"

#include <algorithm>

#include "support/arithmetic.h"

namespace transom::jit {
namespace {

constexpr Gpu cdna(MatrixUnit unit, uint32_t shared_kib, uint32_t shared_granule, uint32_t timer_period_ns) {
  return {.wave_size = 64,
          .shared_bytes = shared_kib << 10,
          .shared_granule = shared_granule,
          .max_waves_per_simd = 8,
          .registers_per_simd = 512,
          .register_granule = 8,
          .scalar_registers_per_simd = 800,
          .timer_period_ns = timer_period_ns,
          .raw_buffer_format = 0x0002'0000,
          .matrix_unit = unit,
          .has_wide_matrix_elements = true,
          .has_accumulation_registers = true,
          .has_packed_floats = unit != MatrixUnit::kCdna4,  // See withheld_features.cpp.
          .has_wide_cycle_counter = true,
          .has_round_mode_instruction = false,
          .counts_write_backs_as_loads = true,
          .has_several_dies = unit != MatrixUnit::kCdna2,
          .takes_arguments_in_own_memory = true};
}

constexpr Gpu kRdna2{
    .global_offset_bits = 12, .raw_buffer_format = 0x3101'4000, .has_wide_cycle_counter = true};
constexpr Gpu kRdna3{.matrix_unit = MatrixUnit::kRdna3, .has_mixed_sign_dot = true};
constexpr Gpu kRdna4{.matrix_unit = MatrixUnit::kRdna4,
                     .has_mixed_sign_dot = true,
                     .has_scalar_read_hazard = true,
                     .has_short_double_encodings = true,
                     .caches_host_memory = true};

constexpr Gpu with_more_registers(Gpu gpu) {
  gpu.registers_per_simd = 1536;
  gpu.register_granule = 24;
  return gpu;
}

constexpr Gpu named(std::string_view name, Gpu gpu) {
  gpu.name = name;
  return gpu;
}

constexpr Gpu kGpus[] = {
    named("gfx90a", cdna(MatrixUnit::kCdna2, 64, 512, 40)),
    named("gfx942", cdna(MatrixUnit::kCdna3, 64, 512, 10)),
    named("gfx950", cdna(MatrixUnit::kCdna4, 160, 1280, 10)),
    named("gfx1030", kRdna2),
    named("gfx1031", kRdna2),
    named("gfx1032", kRdna2),
    named("gfx1033", kRdna2),
    named("gfx1034", kRdna2),
    named("gfx1035", kRdna2),
    named("gfx1036", kRdna2),
    named("gfx1100", with_more_registers(kRdna3)),
    named("gfx1101", with_more_registers(kRdna3)),
    named("gfx1102", kRdna3),
    named("gfx1103", kRdna3),
    named("gfx1150", kRdna3),
    named("gfx1151", with_more_registers(kRdna3)),
    named("gfx1152", kRdna3),
    named("gfx1153", kRdna3),
    named("gfx1200", with_more_registers(kRdna4)),
    named("gfx1201", with_more_registers(kRdna4)),
};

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

uint32_t Gpu::waves_per_simd(uint32_t vector_registers, uint32_t scalar_registers) const {
  constexpr uint32_t kScalarGranule = 16;
  const auto fitting = [](uint32_t file, uint32_t used, uint32_t granule) -> uint32_t {
    return file == 0 ? UINT32_MAX : file / align_up(std::max(used, 1U), granule);
  };
  return std::min({max_waves_per_simd, fitting(registers_per_simd, vector_registers, register_granule),
                   fitting(scalar_registers_per_simd, scalar_registers, kScalarGranule)});
}

}  // namespace transom::jit
