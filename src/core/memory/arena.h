// Divides chunks into blocks. A block that a stream frees serves that stream at once, and all once it is
// idle.
#pragma once
#include <functional>

#include "core/memory/chunk.h"
#include "core/memory/free_list.h"
#include "core/stream/marker.h"

namespace transom::core {

// A current figure, and the highest that it has been.
struct Usage {
  uint64_t current = 0;
  uint64_t highest = 0;

  void add(uint64_t bytes) { highest = std::max(highest, current += bytes); }
  void reset_highest(uint64_t requested) {
    require(requested == 0, "a high-water mark can only be reset, with 0");
    highest = current;
  }
};

struct BlockRequest {
  // `asked` is what the application is charged.
  static BlockRequest for_bytes(size_t asked);

  size_t asked;
  size_t size;
  size_t alignment;
  uint64_t stream_id = 0;  // Zero if the block must be idle.
};

class Arena : public std::enable_shared_from_this<Arena> {
 public:
  // A pool keeps its empty chunks until it is trimmed. Any other arena hands each on at once.
  Arena(bool is_pool, std::function<void(ChunkPointer)> hand_on)
      : is_pool_(is_pool), hand_on_(std::move(hand_on)) {}

  // From the chunks that it has. It passes over a chunk above `max_split` that the block would not half fill.
  std::optional<Block> take(const BlockRequest& request, size_t max_split = SIZE_MAX);
  // From the start of a new chunk. Nothing if the arena would then exceed `max_bytes`.
  std::optional<Block> take_from(const ChunkPointer& chunk, const BlockRequest& request);
  void give_back(const Block& block, size_t asked, const StreamPoint& freed_at = {});

  // Hands on chunks that are empty and idle, until it holds no more than this. Returns whether it did.
  bool trim_to(uint64_t bytes);
  // Whether a later trim to the release threshold may have something to do.
  bool is_above_threshold();
  // The points that freed memory waits for, and how much is free or freed.
  std::pair<std::vector<MarkerPointer>, uint64_t> awaited();

  enum class Figure { kReserved, kUsed };
  Usage usage(Figure figure);
  void reset_highest(Figure figure, uint64_t requested);

  std::atomic<uint64_t> release_threshold = 0;
  uint64_t max_bytes = UINT64_MAX;

 private:
  struct Freed {
    FreeList ranges;
    MarkerPointer last;
  };

  Usage& usage_of(Figure figure) { return figure == Figure::kUsed ? used_ : reserved_; }
  void collect_idle();
  std::optional<Block> take_in(FreeList& list, const BlockRequest& request, size_t max_split);
  // Does nothing unless all of it is idle.
  bool release_chunk(ChunkPointer chunk);

  const bool is_pool_;
  const std::function<void(ChunkPointer)> hand_on_;
  std::mutex mutex_;
  std::map<uint64_t, ChunkPointer> chunks_;
  FreeList idle_;
  std::map<uint64_t, Freed> freed_by_stream_;
  Usage reserved_;
  Usage used_;
};

}  // namespace transom::core
