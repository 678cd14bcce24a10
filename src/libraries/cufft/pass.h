// cuFFT's one kernel. A pass reads many lines into shared memory, transforms them there and writes them out,
// so an axis that fits crosses the memory bus once in each direction. A longer axis takes several passes,
// each of them one step of Stockham's algorithm.
#pragma once
#include "libraries/common/divisor.h"
#include "libraries/common/kernel.h"

namespace transom::cufft {

using maths::Divisor;

// Where a table starts among the plan's tables, in bytes.
using Table = int64_t;
inline constexpr Table kNoTable = -1;

enum class Form : uint32_t {
  kPlain,      // Complex numbers, all present, with no factors.
  kComplex,    // Complex numbers.
  kReal,       // No imaginary parts.
  kHermitian,  // The first half of a spectrum, whose mirror image is implied.
  kFolded,     // The same, where the pass takes pairs of real numbers as half as many complex ones.
};

// How a pass reads or writes an axis. All strides count real numbers.
struct Side {
  int64_t stride;
  Form form = Form::kPlain;
  uint32_t count = 0;        // Later positions read as zero, and are not written.
  Table factors = kNoTable;  // What is read is multiplied by these; what is written is conjugated first.
  bool across = false;       // Neighbouring threads take neighbouring lines, which lie closer than elements.
  bool conjugate = false;    // An inverse transform is a forward one between two conjugations.
};

// A line's number has a digit for the batch, for each other axis, and for its part of a long axis.
struct Digit {
  Divisor count;
  int64_t in_stride = 0, out_stride = 0;
  bool is_part = false;
};

struct Stage {
  uint32_t radix;
  Divisor span;        // Between a butterfly's elements, in the tile.
  uint32_t root_step;  // Zero in the last stage, which has no twiddle factors.
};

struct Pass {
  Side in, out;
  uint32_t length;
  uint32_t lines;
  uint32_t tile_shift;  // A block's tile holds 2^tile_shift lines, interleaved.
  Digit digits[4];
  uint32_t stage_count;
  Stage stages[8];
  Table roots, order;

  // The axis has length * parts elements, and the lengths of its earlier passes multiply to `done`.
  uint32_t parts;
  Divisor done;
  // The axis's roots of unity, each the product of two entries so that the tables stay small.
  Table coarse_roots, fine_roots;
};

inline constexpr uint32_t kFineRoots = 1024;

// The gaps spread elements that lie a power of two apart over the banks of shared memory.
constexpr uint32_t padded(uint32_t index) { return index + (index >> 4) + (index >> 8); }

template <class T>
struct Transform {
  const T* in;
  T* out;
  const char* tables;
  Pass pass;

  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cufft
