// The GPUs that we generate code for, and all that the translator needs to know of each.
#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace transom::jit {

// Each has its own instructions and layouts.
enum class MatrixUnit : uint8_t { kNone, kRdna3, kRdna4, kCdna2, kCdna3, kCdna4 };

struct Gpu {
  std::string_view name;
  uint32_t wave_size = 32;
  uint32_t shared_bytes = 64 << 10;  // The most that one workgroup can have.
  uint32_t shared_granule = 1024;

  uint32_t max_waves_per_simd = 16;
  uint32_t registers_per_simd = 1024;
  uint32_t register_granule = 16;
  uint32_t scalar_registers_per_simd = 0;  // Zero where every wave has a full set.

  uint32_t timer_period_ns = 10;             // Of the counter that runs at a constant rate.
  uint32_t global_offset_bits = 13;          // Of the signed constant in a global access.
  uint32_t raw_buffer_format = 0x3100'4000;  // The last word of a plain buffer's descriptor.
  MatrixUnit matrix_unit = MatrixUnit::kNone;
  bool has_wide_matrix_elements = false;  // TF32 and f64.
  bool has_accumulation_registers = false;
  bool has_packed_floats = false;  // Arithmetic on pairs of f32, that can be trusted.
  bool has_mixed_sign_dot = false;
  bool has_wide_cycle_counter = false;
  bool has_round_mode_instruction = true;
  bool counts_write_backs_as_loads = false;  // Of L2, in vmcnt.
  bool has_scalar_read_hazard = false;       // A scalar register's write may need an s_wait_alu.
  bool has_short_double_encodings = false;
  bool has_several_dies = false;               // Each with an L2 of its own.
  bool takes_arguments_in_own_memory = false;  // Where HIP knows that a read flushes the host's writes.
  bool caches_host_memory = false;             // In L2, although it is fine-grained.

  bool is_instinct() const { return wave_size == 64; }
  // As far as registers limit them.
  uint32_t waves_per_simd(uint32_t vector_registers, uint32_t scalar_registers) const;
};

// Takes a name such as "gfx1100". Null if we cannot generate code for it.
const Gpu* find_gpu(std::string_view name);
std::vector<std::string> gpu_names();

}  // namespace transom::jit
