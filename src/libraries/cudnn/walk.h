// How kernels go through tensors of any rank and any strides.
#pragma once
#include "libraries/common/divisor.h"
#include "libraries/common/elements.h"
#include "libraries/common/kernel.h"

namespace transom::cudnn {

using namespace maths;

inline constexpr int kMaxRank = 8;

struct Data {
  const void* start = nullptr;
  Element type{};

  constexpr explicit operator bool() const { return start != nullptr; }
};

// An offset into each of several tensors, in elements. A coordinate can be followed as one more.
template <int kCount>
struct Place {
  int32_t of[kCount] = {};

  constexpr int32_t operator[](int index) const { return of[index]; }

  constexpr Place operator+(Place other) const {
#pragma GCC unroll 8
    for (int index = 0; index < kCount; ++index) other.of[index] += of[index];
    return other;
  }
};

// Numbers the points of a box, the fastest axis first.
template <int kCount>
struct Walk {
  uint32_t size = 1;
  int rank = 0;
  Divisor counts[kMaxRank];
  Place<kCount> strides[kMaxRank];

  constexpr Place<kCount> at(uint32_t point) const {
    Place<kCount> place;
    for (int axis = 0; axis < rank; ++axis) {
      const uint32_t rest = counts[axis].divide(point), coordinate = point - rest * counts[axis].value;
#pragma GCC unroll 8
      for (int index = 0; index < kCount; ++index) place.of[index] += coordinate * strides[axis][index];
      point = rest;
    }
    return place;
  }
};

// A team of threads works on each line of a tensor, such as a channel.
template <int kCount>
struct Lines {
  Walk<kCount> lines, along;
  uint32_t team_shift;   // A team has 2^team_shift threads.
  bool are_interleaved;  // Neighbouring threads have neighbouring lines, which lie closer than a line's
                         // points.

  constexpr uint32_t teams_in_block() const { return kBlockSize >> team_shift; }
};

}  // namespace transom::cudnn
