// Products on the matrix units, of operands that lie in shared memory with k along their lines.
#pragma once
#include "libraries/common/device.cuh"

namespace transom::dense {

using namespace maths;

using Quad = uint32_t __attribute__((ext_vector_type(4)));

// What one of mma's registers holds.
template <class T>
using Word = std::conditional_t<sizeof(T) == 8, double, uint32_t>;

// Sixteen lines of eight words, as the registers of mma's first factor.
template <class W>
struct Fragment {
  W x, y, z, w;
};

// Where a lane's part starts. For ldmatrix that is four words of one line.
template <class W>
TRANSOM_DEVICE int lane_offset(int pitch) {
  return sizeof(W) == 8 ? 0 : threadIdx.x % 16 * pitch + threadIdx.x % 32 / 16 * 4;
}

TRANSOM_DEVICE inline Fragment<uint32_t> load_fragment(const uint32_t* place, int /*pitch*/) {
  Fragment<uint32_t> words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(place)
               : "memory");
  return words;
}

TRANSOM_DEVICE inline Fragment<double> load_fragment(const double* place, int pitch) {
  const auto tile = [&](int line, int word) {
    double value;
    asm volatile("wmma.load.a.sync.aligned.row.m8n8k4.f64 {%0}, [%1], %2;"
                 : "=d"(value)
                 : "l"(place + line * pitch + word), "r"(pitch)
                 : "memory");
    return value;
  };
  return {tile(0, 0), tile(8, 0), tile(0, 4), tile(8, 4)};
}

template <class In, class S>
TRANSOM_DEVICE void multiply_fragments(S (&sums)[4], Fragment<Word<In>> left, Word<In> low, Word<In> high) {
#define TRANSOM_MMA(form, sum, word)                                                                       \
  asm volatile("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : sum(sums[0]), sum(sums[1]), sum(sums[2]), sum(sums[3])                                    \
               : word(left.x), word(left.y), word(left.z), word(left.w), word(low), word(high))
  if constexpr (std::is_same_v<In, int8_t>) {
    TRANSOM_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r", "r");
  } else if constexpr (std::is_same_v<In, Half>) {
    TRANSOM_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f", "r");
  } else if constexpr (std::is_same_v<In, Bfloat16>) {
    TRANSOM_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f", "r");
  } else if constexpr (std::is_same_v<In, float>) {
    TRANSOM_MMA("m16n8k8.row.col.kind::transom.f32.f32.f32.f32", "+f", "r");
  } else if constexpr (std::is_same_v<In, double>) {
    TRANSOM_MMA("m16n8k8.row.col.f64.f64.f64.f64", "+d", "d");
  } else if constexpr (In::kA) {
    TRANSOM_MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", "+f", "r");
  } else if constexpr (In::kB) {
    TRANSOM_MMA("m16n8k32.row.col.f32.e5m2.e4m3.f32", "+f", "r");
  } else {
    TRANSOM_MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", "+f", "r");
  }
}

}  // namespace transom::dense
