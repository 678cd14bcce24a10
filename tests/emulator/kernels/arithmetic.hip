#include "portable_arithmetic.inc"

KERNEL vector_arithmetic(const u64* inputs, u64* results) {
  evaluate(inputs + 3 * global_index(), results + kResultsPerCase * global_index());
}

// Every value is the same in all lanes, so the scalar unit does what it can.
KERNEL scalar_arithmetic(const u64* __restrict__ inputs, u64* __restrict__ results) {
  evaluate(inputs + 3 * blockIdx.x, results + kResultsPerCase * blockIdx.x);
}

KERNEL elementary_functions(const double* inputs, double* results) {
  const double x = inputs[global_index()];
  const float y = static_cast<float>(x);
  double* out = results + 8 * global_index();
  out[0] = sin(x);
  out[1] = exp(x);
  out[2] = log(x);
  out[3] = rsqrt(x);
  out[4] = cosf(y);
  out[5] = expf(y);
  out[6] = logf(y);
  out[7] = __sinf(fmodf(y, 3));
}

#define IN_MODE(result, instruction)                                               \
  asm volatile("s_setreg_b32 hwreg(HW_REG_MODE, 0, 8), %4\n s_nop 2\n" instruction \
               "\n s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 8), 0xf0\n s_nop 2"    \
               : "=v"(result)                                                      \
               : "v"(x), "v"(y), "v"(z), "s"(mode))

KERNEL in_mode(const u64* inputs, u64* results, u32 mode) {
  const u64* in = inputs + 3 * global_index();
  Results out{results + kResultsPerCase * global_index()};
  float single;
  double wide;
  _Float16 half;
  {
    const float x = from_bits<float>(in[0]), y = from_bits<float>(in[1]), z = from_bits<float>(in[2]);
    IN_MODE(single, "v_add_f32 %0, %1, %2");
    out(single);
    IN_MODE(single, "v_fma_f32 %0, %1, %2, %3");
    out(single);
    IN_MODE(single, "v_cvt_f32_u32 %0, %1");
    out(single);
    IN_MODE(half, "v_cvt_f16_f32 %0, %1");
    out(half);
  }
  {
    const double x = from_bits<double>(in[0]), y = from_bits<double>(in[1]), z = from_bits<double>(in[2]);
    IN_MODE(wide, "v_fma_f64 %0, %1, %2, %3");
    out(wide);
    IN_MODE(single, "v_cvt_f32_f64 %0, %1");
    out(single);
  }
  const _Float16 x = from_bits<_Float16>(in[0]), y = from_bits<_Float16>(in[1]),
                 z = from_bits<_Float16>(in[2]);
  IN_MODE(half, "v_mul_f16 %0, %1, %2");
  out(half);
  IN_MODE(half, "v_fma_f16 %0, %1, %2, %3");
  out(half);
}

KERNEL special_operations(const u64* inputs, u64* results) {
  const u64* in = inputs + 3 * global_index();
  const u32 a = in[0], b = in[1], c = in[2];
  Results out{results + kResultsPerCase * global_index()};
  out(__builtin_amdgcn_udot4(a, b, c, false));
#if defined(__GFX11__) || defined(__GFX12__)
  out(__builtin_amdgcn_sudot4(true, a, true, b, c, true));
#else
  out(__builtin_amdgcn_sdot4(a, b, c, true));
#endif
  out(__builtin_amdgcn_sad_u8(a, b, c));
  out(__builtin_amdgcn_sbfe(a, b % 16, c % 16 + 1));
  out(__builtin_amdgcn_perm(a, b, c & 0x07070707));
  out(__builtin_bitreverse32(a));
  const float x = from_bits<float>(a);
  out(__builtin_amdgcn_fmed3f(x * 0.25F, 0, 1));
  using Halves = _Float16 __attribute__((ext_vector_type(2)));
  out(__builtin_amdgcn_fdot2(Halves{_Float16(i8(a)), _Float16(i8(b))}, Halves{3, _Float16(i8(c))}, 0.5F,
                             false));
  const Halves pair = {_Float16(i8(b)), _Float16(i8(c))};
  out(__builtin_amdgcn_fdot2(pair.yx, -pair, 2, false));
}

// Gives each byte's value in both 8-bit formats, and the byte that a slightly larger value rounds to.
KERNEL byte_floats(float* values, u32* bytes) {
#if defined(__gfx942__) || defined(__GFX12__)
  const u32 byte = threadIdx.x;
  const float narrow = values[byte] = __builtin_amdgcn_cvt_f32_fp8(byte << 16, 2);
  const float wide = values[256 + byte] = __builtin_amdgcn_cvt_pk_f32_bf8(byte << 24, true)[1];
  bytes[byte] = __builtin_amdgcn_cvt_pk_bf8_f32(
      wide * 1.01F, 0, __builtin_amdgcn_cvt_pk_fp8_f32(narrow * 1.01F, 0, 0, false), true);
#endif
}
