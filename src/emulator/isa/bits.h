// Integer helpers that the scalar and vector units share.
#pragma once
#include <bit>
#include <type_traits>

#include "emulator/gpu_model.h"

namespace transom::emulator {

template <unsigned Bits>
i32 sign_extended(u32 value) {
  return static_cast<i32>(value << (32 - Bits)) >> (32 - Bits);
}

inline u32 pack_halves(u32 low, u32 high) { return (low & 0xffff) | high << 16; }

template <class T>
T reverse_bits(T value) {
  T mask = ~T{0};

#pragma GCC unroll 6
  for (unsigned shift = 4 * sizeof(T); shift != 0; shift /= 2) {
    mask ^= mask << shift;
    value = (value >> shift & mask) | (value & mask) << shift;
  }
  return value;
}

// These three give -1 when there is no such bit.
template <class T>
i32 lowest_bit(T value) {
  return value == 0 ? -1 : std::countr_zero(value);
}
template <class T>
i32 leading_zeros(T value) {
  return value == 0 ? -1 : std::countl_zero(value);
}
template <class T>
i32 leading_signs(T value) {
  return leading_zeros<std::make_unsigned_t<T>>(value < 0 ? ~value : value);
}

template <class T>
T multiply_high(T a, T b) {
  using Wide = std::conditional_t<std::is_signed_v<T>, i64, u64>;
  return static_cast<T>(Wide{a} * b >> 32);
}

}  // namespace transom::emulator
