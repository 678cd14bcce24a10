// Halves and callbacks reach a transform through a copy in its own type, at the same offsets.
#pragma once
#include "libraries/common/elements.h"
#include "libraries/common/kernel.h"

namespace transom::cufft {

// Where the input's or the output's elements lie: the last axis first, then the others, and then the batch.
struct Extent {
  int64_t counts[4] = {1, 1, 1, 1}, strides[4] = {};

  constexpr int64_t size() const { return counts[0] * counts[1] * counts[2] * counts[3]; }

  constexpr int64_t offset(int64_t index) const {
    int64_t sum = 0;
    for (int axis = 0; axis < 4; index /= counts[axis++]) sum += index % counts[axis] * strides[axis];
    return sum;
  }

  constexpr int64_t span() const { return offset(size() - 1) + 1; }
};

struct Conversion {
  const void* from;
  void* to;
  maths::Element from_type, to_type;
  Extent extent;
  int reals;  // In an element.
};

template <class T>
struct Convert : Conversion {
  TRANSOM_DEVICE void run() const;
};

}  // namespace transom::cufft
