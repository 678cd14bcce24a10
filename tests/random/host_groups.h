// The part of cooperative groups that random programs use, for the host.
#pragma once

namespace cooperative_groups {

struct Grid {
  u64 thread_rank() const { return u64{blockIdx.x} * blockDim.x + threadIdx.x; }
};

struct Block {};

// Tiles and partitions alike.
struct Group {
  u32 size() const { return __builtin_popcount(members); }
  u32 thread_rank() const { return __builtin_popcount(members & ((1U << threadIdx.x % 32) - 1)); }
  u32 shfl(u32 value, u32 rank) const { return __shfl_sync(members, value, lane_of(rank)); }
  bool any(bool vote) const { return __ballot_sync(members, vote) != 0; }

  u32 ballot(bool vote) const {
    const u32 by_lane = __ballot_sync(members, vote);
    u32 by_rank = 0;
    for (u32 rank = 0; rank < size(); ++rank) by_rank |= (by_lane >> lane_of(rank) & 1) << rank;
    return by_rank;
  }

  u32 lane_of(u32 rank) const {
    u32 rest = members;
    while (rank-- > 0) rest &= rest - 1;
    return __builtin_ctz(rest);
  }

  u32 members;
};

template <class>
struct plus {};

inline Grid this_grid() { return {}; }
inline Block this_thread_block() { return {}; }
inline Group labeled_partition(Group parent, u32 label) { return {__match_any_sync(parent.members, label)}; }
inline Group binary_partition(Group parent, bool side) { return labeled_partition(parent, side); }
inline u32 reduce(Group group, u32 value, plus<u32>) { return __reduce_add_sync(group.members, value); }

template <u32 kSize>
Group tiled_partition(Block) {
  return {~0U >> (32 - kSize) << (threadIdx.x % 32 & ~(kSize - 1))};
}

}  // namespace cooperative_groups
