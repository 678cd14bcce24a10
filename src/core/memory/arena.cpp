#include "core/memory/arena.h"

#include "support/arithmetic.h"

namespace transom::core {

// CUDA promises 256 bytes. Larger blocks get what textures need, and whole pages once they have one.
BlockRequest BlockRequest::for_bytes(size_t asked) {
  const size_t alignment = asked <= 256 ? 256 : (asked < 4096 ? 512 : 4096);
  return {asked, align_up(asked, alignment), alignment};
}

void Arena::collect_idle() {
  std::erase_if(freed_by_stream_, [&](auto& entry) {
    Freed& freed = entry.second;
    if (!freed.last->is_over()) return false;
    idle_.add_all(std::move(freed.ranges));
    return true;
  });
}

std::optional<Block> Arena::take_in(FreeList& list, const BlockRequest& request, size_t max_split) {
  const auto range = list.best_fit(request.size, request.alignment);
  if (!range) return std::nullopt;
  const ChunkPointer& chunk = chunks_.at(range->chunk);
  if (range->size == chunk->size && chunk->size > max_split && request.size < chunk->size / 2)
    return std::nullopt;
  used_.add(request.asked);
  return Block{chunk, list.cut(*range, request.size, request.alignment), request.size};
}

std::optional<Block> Arena::take(const BlockRequest& request, size_t max_split) {
  const std::lock_guard lock(mutex_);
  collect_idle();
  const auto own = freed_by_stream_.find(request.stream_id);
  if (own == freed_by_stream_.end()) return take_in(idle_, request, max_split);
  FreeList& freed = own->second.ranges;
  for (FreeList* list : {&freed, &idle_}) {
    if (auto block = take_in(*list, request, max_split)) return block;
  }
  freed.absorb_neighbours(idle_);
  return take_in(freed, request, max_split);
}

std::optional<Block> Arena::take_from(const ChunkPointer& chunk, const BlockRequest& request) {
  const std::lock_guard lock(mutex_);
  if (chunk->size > max_bytes - reserved_.current) return std::nullopt;
  chunk->arena = shared_from_this();
  chunks_[chunk->address] = chunk;
  reserved_.add(chunk->size);
  used_.add(request.asked);
  if (request.size != chunk->size)
    idle_.add({chunk->address, chunk->address + request.size, chunk->size - request.size});
  return Block{chunk, chunk->address, request.size};
}

void Arena::give_back(const Block& block, size_t asked, const StreamPoint& freed_at) {
  const auto self = weak_from_this().lock();  // Its last chunk may have been all that held it.
  const std::lock_guard lock(mutex_);
  used_.current -= asked;
  const FreeList::Range range{block.chunk->address, block.address, block.size};
  if (freed_at.marker && !freed_at.marker->is_over()) {
    Freed& freed = freed_by_stream_[freed_at.stream_id];
    freed.ranges.add(range);
    // Two threads may free in one stream, and arrive here in the other order.
    if (!freed.last || freed.last->steps <= freed_at.marker->steps) freed.last = freed_at.marker;
  } else if (idle_.add(range).size == block.chunk->size && !is_pool_) {
    release_chunk(block.chunk);
  }
}

bool Arena::release_chunk(ChunkPointer chunk) {
  if (!idle_.remove(chunk->address, chunk->size)) return false;
  chunks_.erase(chunk->address);
  reserved_.current -= chunk->size;
  chunk->arena = nullptr;
  hand_on_(std::move(chunk));
  return true;
}

bool Arena::trim_to(uint64_t bytes) {
  const auto self = shared_from_this();
  const std::lock_guard lock(mutex_);
  collect_idle();
  bool has_released = false;
  for (auto next = chunks_.begin(); next != chunks_.end() && reserved_.current > bytes && idle_.bytes() != 0;)
    has_released |= release_chunk((next++)->second);
  return has_released;
}

bool Arena::is_above_threshold() {
  const std::lock_guard lock(mutex_);
  return reserved_.current > release_threshold && !freed_by_stream_.empty();
}

std::pair<std::vector<MarkerPointer>, uint64_t> Arena::awaited() {
  const std::lock_guard lock(mutex_);
  std::vector<MarkerPointer> markers;
  uint64_t bytes = idle_.bytes();
  for (const auto& [stream, freed] : freed_by_stream_) {
    markers.push_back(freed.last);
    bytes += freed.ranges.bytes();
  }
  return {markers, bytes};
}

Usage Arena::usage(Figure figure) {
  const std::lock_guard lock(mutex_);
  return usage_of(figure);
}

void Arena::reset_highest(Figure figure, uint64_t requested) {
  const std::lock_guard lock(mutex_);
  usage_of(figure).reset_highest(requested);
}

}  // namespace transom::core
