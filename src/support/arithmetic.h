#pragma once
#include <cstdint>
#include <limits>

namespace transom {

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

// Sizes come from applications, so these stop at the largest value instead of wrapping to a small one.
constexpr uint64_t saturating_product(uint64_t left, uint64_t right) {
  uint64_t product = 0;
  return __builtin_mul_overflow(left, right, &product) ? std::numeric_limits<uint64_t>::max() : product;
}

constexpr uint64_t saturating_sum(uint64_t left, uint64_t right) {
  uint64_t sum = 0;
  return __builtin_add_overflow(left, right, &sum) ? std::numeric_limits<uint64_t>::max() : sum;
}

constexpr uint64_t align_up(uint64_t value, uint64_t alignment) {
  return saturating_product(divide_up(value, alignment), alignment);
}

}  // namespace transom
