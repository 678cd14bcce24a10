// Operations on whole rows of lanes, eight at a time.
#pragma once
#include <immintrin.h>

#include "emulator/isa/instruction.h"

namespace transom::emulator {

using Octet = u32 __attribute__((vector_size(32), may_alias, aligned(1)));
using SignedOctet = i32 __attribute__((vector_size(32), may_alias, aligned(1)));

constexpr u32 kAllLanes = ~u32{0};
constexpr Octet kOctetLanes{0, 1, 2, 3, 4, 5, 6, 7};

template <unsigned Count>
struct alignas(32) Rows {
  u32 lanes[Count * kRow];
};

inline Octet& octet(u32* row, unsigned first) { return *reinterpret_cast<Octet*>(row + first); }
inline const Octet& octet(const u32* row, unsigned first) {
  return *reinterpret_cast<const Octet*>(row + first);
}

// Calls the function with the first lane of each octet.
template <class Function>
[[gnu::always_inline]] inline void for_each_octet(Function function) {
#pragma GCC unroll 4
  for (unsigned first = 0; first < kRow; first += 8) function(first);
}

inline Octet octet_of_mask(u32 mask, unsigned first) {
  const Octet bits = Octet{1, 2, 4, 8, 16, 32, 64, 128} << first;
  return (mask & bits) == bits;
}

template <class Flags>
u32 mask_of_octet(Flags flags) {
  return _mm256_movemask_ps(reinterpret_cast<__m256>(flags));
}

inline u32 mask_of_row(const u32* flags) {
  u32 mask = 0;
  for_each_octet([&](unsigned first) { mask |= mask_of_octet(octet(flags, first)) << first; });
  return mask;
}

inline void fill_row(u32* row, u32 value) {
  for_each_octet([&](unsigned first) { octet(row, first) = Octet{} + value; });
}

// Eight dwords from anywhere. On most processors this beats the gather instruction.
[[gnu::always_inline]] inline Octet gather_octet(const u8* base, const u32* offsets) {
  const auto at = [&](unsigned lane) {
    return _mm256_broadcast_ss(reinterpret_cast<const float*>(base + offsets[lane]));
  };
  const auto two = [&](unsigned lane) { return _mm256_blend_ps(at(lane), at(lane + 1), 0xaa); };
  const auto four = [&](unsigned lane) { return _mm256_blend_ps(two(lane), two(lane + 2), 0xcc); };
  return reinterpret_cast<Octet>(_mm256_blend_ps(four(0), four(4), 0xf0));
}

inline void copy_lanes(u32* to, const u32* from, u32 mask) {
  for_each_octet([&](unsigned first) {
    octet(to, first) = octet_of_mask(mask, first) != 0 ? octet(from, first) : octet(to, first);
  });
}

}  // namespace transom::emulator
