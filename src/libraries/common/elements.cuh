// Reads and writes elements of any type. S is the type of the arithmetic: float goes with every real type but
// double, double with the floating-point types of 16 bits and more, and any other with itself.
#pragma once
#include "libraries/common/device.cuh"
#include "libraries/common/elements.h"

namespace transom::maths {

template <class S>
TRANSOM_DEVICE S load(Element type, const void* data, int64_t index) {
  using enum Element;
  const auto as = [&]<class T>(T) { return static_cast<const T*>(data)[index]; };
  if constexpr (std::is_floating_point_v<S>) {
    if (type == element_of<S>()) return as(S{});
    if (type == kF16) return float(as(Half{}));
    if (type == kBf16) return float(as(Bfloat16{}));
    if constexpr (std::is_same_v<S, double>) return as(float{});
    if (type == kI32) return as(int32_t{});
    if (type == kI8) return as(int8_t{});
    const uint16_t byte = as(uint8_t{});
    if (type == kU8) return byte;
    uint32_t halves = byte << 8;
    if (type == kE4m3) asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(byte));
    return float(__builtin_bit_cast(Half, uint16_t(halves)));
  } else {
    return as(S{});
  }
}

// Rounds to nearest. Integers and FP8 saturate.
template <class S>
TRANSOM_DEVICE void store(Element type, void* data, int64_t index, S value) {
  using enum Element;
  const auto put = [&]<class T>(T converted) { static_cast<T*>(data)[index] = converted; };
  if constexpr (std::is_floating_point_v<S>) {
    const float single = value;
    if (type == element_of<S>()) return put(value);
    if (type == kF16) return put(Half(single));
    if (type == kBf16) return put(Bfloat16(single));
    if constexpr (std::is_same_v<S, double>) return put(single);
    const int whole = __nvvm_f2i_rn(single), least = type == kI8 ? -128 : 0;
    if (type == kI32) return put(whole);
    uint16_t pair = whole < least ? least : whole > least + 255 ? least + 255 : whole;
    if (type == kE4m3) asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(single));
    if (type == kE5m2) asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(single));
    put(uint8_t(pair));
  } else {
    put(value);
  }
}

}  // namespace transom::maths
