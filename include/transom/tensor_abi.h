// What the 128 opaque bytes of a CUtensorMap hold. The driver writes them, tensormap.replace changes them,
// and the device library's tensor copies read them.
#pragma once
#include "transom/kernel_abi.h"

namespace transom::abi {

using U8 = __UINT8_TYPE__;
using U16 = __UINT16_TYPE__;

// Numbered as in tensormap.replace, which differs from CUtensorMapDataType. The last three come in groups of
// 16 values, and the padded ones take 16 bytes of shared memory for each group.
enum class ElementType : U8 {
  kU8,
  kU16,
  kU32,
  kS32,
  kU64,
  kS64,
  kF16,
  kF32,
  kFlushedF32,
  kF64,
  kBf16,
  kTf32,
  kFlushedTf32,
  kB4,
  kPaddedB4,
  kPaddedB6
};

constexpr U32 element_bits(ElementType type) {
  constexpr U8 kBits[] = {8, 16, 32, 32, 64, 64, 16, 32, 32, 64, 16, 32, 32, 4, 4, 6};
  return kBits[static_cast<U32>(type) % sizeof kBits];
}

constexpr bool is_float(ElementType type) { return type >= ElementType::kF16 && type < ElementType::kB4; }
constexpr bool is_padded(ElementType type) { return type >= ElementType::kPaddedB4; }

enum class Reduction : U32 { kNone, kAdd, kMin, kMax, kInc, kDec, kAnd, kOr, kXor };

// A map is of one of the first three kinds, and kGather4 reads a tiled one.
enum class TensorMode : U8 { kTiled, kIm2col, kIm2colWide, kGather4 };

enum class SwizzleAtom : U8 { k16Bytes, k32Bytes, k32BytesFlipped, k64Bytes };

inline constexpr U32 kMaxTensorRank = 5;
inline constexpr U32 kTensorMapBytes = 128;

// The value that fills each 16 bits outside a tensor if NaN is asked for, as measured on NVIDIA's GPUs.
inline constexpr U16 kOutOfBoundsNan = 0x7ff7;

// Counts are held less one. That makes room for a size of 2^32, and makes a valid map of the zeroed bytes
// from which Triton's kernels build theirs.
struct TensorMap {
  U64 address;
  U32 unused;  // CUTLASS and Triton clear bit 21 of this word, to work round a fault in NVIDIA's driver.
  U8 rank_less_one;
  ElementType type;
  U8 interleave;  // 1 or 2 if dimension 0 counts slices of 16 or 32 bytes instead of elements.
  U8 swizzle;     // 1, 2 or 3 for spans of 32, 64 or 128 bytes.
  U64 strides[kMaxTensorRank - 1];  // In bytes, of dimensions 1 and up.
  U32 sizes_less_one[kMaxTensorRank];
  U16 box_less_one[kMaxTensorRank];  // For im2col, the channels of a pixel and then the pixels.
  U8 steps_less_one[kMaxTensorRank];
  SwizzleAtom swizzle_atom;
  U8 fills_with_nan;
  TensorMode mode;
  // For im2col: where the box starts in W, H and D, and where it ends relative to the tensor's end.
  short lower_corner[kMaxTensorRank - 2];
  short upper_corner[kMaxTensorRank - 2];
};

static_assert(sizeof(TensorMap) <= kTensorMapBytes);

}  // namespace transom::abi
