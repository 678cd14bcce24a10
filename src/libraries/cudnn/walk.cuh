#pragma once
#include "libraries/common/elements.cuh"
#include "libraries/common/functions.cuh"
#include "libraries/cudnn/walk.h"

#define TRANSOM_KERNEL_IN_TWO_TYPES(name) \
  TRANSOM_KERNEL(name<float>);            \
  TRANSOM_KERNEL(name<double>)

namespace transom::cudnn {

template <class S>
TRANSOM_DEVICE S get(const Data& data, int64_t offset) {
  return load<S>(data.type, data.start, offset);
}

template <class S>
TRANSOM_DEVICE void put(const Data& data, int64_t offset, S value) {
  store(data.type, const_cast<void*>(data.start), offset, value);
}

// With a beta of zero, what was there is not read.
template <class S>
TRANSOM_DEVICE void blend(const Data& data, int64_t offset, S alpha, S value, S beta) {
  put(data, offset, beta == 0 ? alpha * value : alpha * value + beta * get<S>(data, offset));
}

template <int kCount, class Body>
TRANSOM_DEVICE void for_each_point(const Walk<kCount>& walk, Body body) {
  for (int64_t point = grid_thread(); point < walk.size; point += grid_threads()) body(walk.at(point));
}

// The blocks along y share out each line.
template <int kCount>
class Team {
 public:
  TRANSOM_DEVICE explicit Team(const Lines<kCount>& all) : all_(all), size_(1 << all.team_shift) {
    const uint32_t teams = all.teams_in_block();
    spacing_ = all.are_interleaved ? teams : 1;
    member_ = all.are_interleaved ? threadIdx.x >> __builtin_ctz(teams) : threadIdx.x & (size_ - 1);
    line = blockIdx.x * teams +
           (all.are_interleaved ? threadIdx.x & (teams - 1) : threadIdx.x >> all.team_shift);
    exists = line < all.lines.size;
    start = all.lines.at(exists ? line : 0);
  }

  TRANSOM_DEVICE bool leads() const { return exists && member_ == 0; }

  // `body` gets the point's place, and its number.
  template <class Body>
  TRANSOM_DEVICE void for_each_point(Body body) const {
    for (uint32_t point = blockIdx.y * size_ + member_; exists && point < all_.along.size;
         point += gridDim.y * size_)
      body(start + all_.along.at(point), point);
  }

  // Every thread of the block must call it.
  template <class T, class Combine = Add>
  TRANSOM_DEVICE T reduce(T value, Combine combine = {}) const {
    TRANSOM_SHARED T values[kBlockSize];
    if (size_ == 1) return value;
    __syncthreads();
    values[threadIdx.x] = value;
    for (uint32_t half = size_ / 2; half > 0; half /= 2) {
      __syncthreads();
      if (member_ < half) values[threadIdx.x] = value = combine(value, values[threadIdx.x + half * spacing_]);
    }
    __syncthreads();
    return values[threadIdx.x - member_ * spacing_];
  }

  uint32_t line;
  bool exists;
  Place<kCount> start;

 private:
  const Lines<kCount>& all_;
  uint32_t size_, member_, spacing_;
};

}  // namespace transom::cudnn
