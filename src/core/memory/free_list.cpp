#include "core/memory/free_list.h"

#include <utility>

#include "support/arithmetic.h"

namespace transom::core {

void FreeList::insert(const Range& range) {
  if (range.size == 0) return;
  by_address_.emplace(range.address, range);
  by_size_.emplace(range.size, range.address);
  bytes_ += range.size;
}

FreeList::Range FreeList::extract(std::map<uint64_t, Range>::iterator at) {
  const Range range = at->second;
  by_address_.erase(at);
  by_size_.erase({range.size, range.address});
  bytes_ -= range.size;
  return range;
}

void FreeList::extend(Range& range) {
  const auto after = by_address_.find(range.address + range.size);
  if (after != by_address_.end() && after->second.chunk == range.chunk) range.size += extract(after).size;
  auto before = by_address_.lower_bound(range.address);
  if (before == by_address_.begin()) return;
  const Range front = (--before)->second;
  if (front.chunk == range.chunk && front.address + front.size == range.address)
    range = {range.chunk, front.address, extract(before).size + range.size};
}

FreeList::Range FreeList::add(Range range) {
  extend(range);
  insert(range);
  return range;
}

void FreeList::add_all(FreeList&& other) {
  if (other.by_address_.size() > by_address_.size()) std::swap(*this, other);
  for (const auto& [address, range] : std::exchange(other, {}).by_address_) add(range);
}

void FreeList::absorb_neighbours(FreeList& other) {
  for (auto [address, range] : std::exchange(*this, {}).by_address_) {
    other.extend(range);
    add(range);
  }
}

bool FreeList::remove(uint64_t address, uint64_t size) {
  if (!by_size_.contains({size, address})) return false;
  extract(by_address_.find(address));
  return true;
}

std::optional<FreeList::Range> FreeList::best_fit(uint64_t size, uint64_t alignment) const {
  // There may be any number of ranges that are large enough but start in the wrong place.
  constexpr int kMaxTries = 16;
  auto next = by_size_.lower_bound({size, 0});
  for (int tries = 1; next != by_size_.end(); ++tries) {
    const auto [room, address] = *next;
    if (align_up(address, alignment) - address <= room - size) return by_address_.at(address);
    next = tries == kMaxTries ? by_size_.lower_bound({size + alignment, 0}) : std::next(next);
  }
  return std::nullopt;
}

uint64_t FreeList::cut(const Range& range, uint64_t size, uint64_t alignment) {
  remove(range.address, range.size);
  const uint64_t start = align_up(range.address, alignment);
  insert({range.chunk, range.address, start - range.address});
  insert({range.chunk, start + size, range.address + range.size - (start + size)});
  return start;
}

}  // namespace transom::core
