// The allocator for one kind of memory in one place: a cache of chunks, and the arenas that draw on it.
#pragma once
#include "core/memory/arena.h"
#include "core/memory/chunk_cache.h"

namespace transom::core {

// What a heap asks of the kernel driver.
struct ChunkSource {
  uint64_t capacity;
  // Throws CUDA_ERROR_OUT_OF_MEMORY.
  std::function<ChunkPointer(size_t size)> make;
  std::function<uint64_t()> free_bytes;
  // Called when the cache has stopped being empty, and will need emptying.
  std::function<void(ChunkCache& cache)> on_idle;
  // Each block then has a chunk of just its size, and no address is used again.
  bool is_guarded = false;
};

class Heap {
 public:
  explicit Heap(ChunkSource source);

  std::shared_ptr<Arena> make_pool();
  // With no pool, from the heap's own arena. Throws only once no idle memory can serve.
  Block allocate(BlockRequest request, Arena* pool = nullptr);

  // Returns whether the kernel driver got any memory back.
  bool release_idle();
  // Brings each arena down to its release threshold. Returns whether some must be trimmed again.
  bool trim();
  void release_cached() { cache_.release(); }
  // The kernel driver's, and the cache's.
  uint64_t free_bytes() { return cache_.bytes_plus(source_.free_bytes); }

 private:
  std::shared_ptr<Arena> make_arena(bool is_pool);
  std::vector<std::shared_ptr<Arena>> arenas();
  Block take_or_grow(Arena& arena, const BlockRequest& request, bool is_alone);
  Block grow(Arena& arena, const BlockRequest& request);
  // Returns false if what streams have freed would not be enough, or they take too long.
  bool wait_for_streams(uint64_t wanted);

  const ChunkSource source_;
  ChunkCache cache_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Arena>> arenas_;
  const std::shared_ptr<Arena> own_;
};

}  // namespace transom::core
