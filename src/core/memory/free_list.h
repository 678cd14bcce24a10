#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <set>

namespace transom::core {

// Free ranges of addresses. Neighbours merge if they lie in the same chunk.
class FreeList {
 public:
  struct Range {
    uint64_t chunk;  // Its start.
    uint64_t address;
    uint64_t size;
  };

  // Returns the range that it has become part of.
  Range add(Range range);
  void add_all(FreeList&& other);
  // Takes over those of the other's ranges that touch one of these.
  void absorb_neighbours(FreeList& other);
  // Removes a range if it is exactly one of the list's.
  bool remove(uint64_t address, uint64_t size);

  // About the smallest range with room for an aligned block.
  std::optional<Range> best_fit(uint64_t size, uint64_t alignment) const;
  // Cuts the block from the range that best_fit gave, and returns its address.
  uint64_t cut(const Range& range, uint64_t size, uint64_t alignment);

  uint64_t bytes() const { return bytes_; }
  uint64_t largest() const { return by_size_.empty() ? 0 : by_size_.rbegin()->first; }

 private:
  void insert(const Range& range);
  Range extract(std::map<uint64_t, Range>::iterator at);
  // Moves the ranges on either side of `range` out of the list, and into it.
  void extend(Range& range);

  std::map<uint64_t, Range> by_address_;
  std::set<std::pair<uint64_t, uint64_t>> by_size_;  // With their addresses.
  uint64_t bytes_ = 0;
};

}  // namespace transom::core
