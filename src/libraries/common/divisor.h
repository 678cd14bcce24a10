#pragma once
#include <cstdint>

namespace transom::maths {

// Divides numbers below 2^31 by multiplying.
struct Divisor {
  uint32_t value, multiplier, shift = 0;

  constexpr Divisor(uint32_t divisor = 1) : value(divisor) {
    while ((uint64_t{1} << shift) < divisor) ++shift;
    multiplier = (((uint64_t{1} << shift) - divisor) << 32) / divisor + 1;
  }
  constexpr uint32_t divide(uint32_t n) const {
    return (static_cast<uint32_t>(uint64_t{n} * multiplier >> 32) + n) >> shift;
  }
};

}  // namespace transom::maths
