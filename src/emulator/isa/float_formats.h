// The floating-point formats that the host lacks, and helpers for those that it has.
#pragma once
#include <immintrin.h>

#include <bit>
#include <limits>
#include <type_traits>

#include "emulator/gpu_model.h"

namespace transom::emulator {

template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 8, u64, u32>;

inline u32 half_bits(float value) { return _cvtss_sh(value, _MM_FROUND_CUR_DIRECTION); }
inline u32 half_bits_truncated(float value) { return _cvtss_sh(value, _MM_FROUND_TO_ZERO); }
inline float half_value(u32 bits) { return _cvtsh_ss(static_cast<u16>(bits)); }

inline float bfloat_value(u32 bits) { return std::bit_cast<float>(bits << 16); }
inline u32 bfloat_bits(float value) {
  const u32 bits = std::bit_cast<u32>(value);
  return __builtin_isnan(value) ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <class Real>
Real flushed(Real value) {
  const bool tiny = value < std::numeric_limits<Real>::min() && value > -std::numeric_limits<Real>::min();
  constexpr BitsOf<Real> kSign = BitsOf<Real>{1} << (8 * sizeof(Real) - 1);
  return std::bit_cast<Real>(std::bit_cast<BitsOf<Real>>(value) & (tiny ? kSign : ~BitsOf<Real>{0}));
}

// An 8-bit format. CDNA 3 has no negative zero and no infinity; RDNA 4 follows the OCP.
struct ByteFormat {
  int mantissa_bits;
  int bias;
  bool ocp;
};
constexpr ByteFormat kFp8Cdna{3, 8, false};
constexpr ByteFormat kBf8Cdna{2, 16, false};
constexpr ByteFormat kFp8Ocp{3, 7, true};
constexpr ByteFormat kBf8Ocp{2, 15, true};

float byte_float_value(u32 bits, ByteFormat format);
u32 byte_float_bits(float value, ByteFormat format);
// Rounds up with a probability that `noise` decides.
u32 byte_float_bits_stochastic(float value, u32 noise, ByteFormat format);

}  // namespace transom::emulator
