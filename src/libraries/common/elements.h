// Element types that a kernel learns from its arguments, so that one translation serves them all.
#pragma once
#include "libraries/common/numbers.h"

namespace transom::maths {

// Numbered as cudaDataType is.
enum class Element : uint8_t {
  kF32 = 0,
  kF64 = 1,
  kF16 = 2,
  kI8 = 3,
  kComplexF32 = 4,
  kComplexF64 = 5,
  kU8 = 8,
  kI32 = 10,
  kBf16 = 14,
  kE4m3 = 28,
  kE5m2 = 29,
};

// Zero for any other number.
constexpr int size_of(Element type) {
  using enum Element;
  if (type == kI8 || type == kU8 || type == kE4m3 || type == kE5m2) return 1;
  if (type == kF16 || type == kBf16) return 2;
  if (type == kF32 || type == kI32) return 4;
  return type == kF64 || type == kComplexF32 ? 8 : type == kComplexF64 ? 16 : 0;
}

constexpr bool is_fp8(Element type) { return type == Element::kE4m3 || type == Element::kE5m2; }

template <class T>
constexpr Element element_of() {
  using enum Element;
  if (std::is_same_v<T, Half>) return kF16;
  if (std::is_same_v<T, Bfloat16>) return kBf16;
  if (std::is_integral_v<T>) return sizeof(T) == 1 ? kI8 : kI32;
  if (kIsComplex<T>) return sizeof(T) == 8 ? kComplexF32 : kComplexF64;
  return sizeof(T) == 4 ? kF32 : kF64;
}

}  // namespace transom::maths
