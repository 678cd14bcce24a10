#include "core/memory/heap.h"

#include "core/base/backoff.h"
#include "support/arithmetic.h"

namespace transom::core {
namespace {

// The share of all memory that the cache usually holds.
constexpr uint64_t kCacheDivisor = 16;
// One small block in a chunk above this share of all memory could keep a large allocation from ever fitting.
constexpr uint64_t kSplitDivisor = 8;
// A stream may be waiting for the very thread that allocates.
constexpr auto kLongestWait = std::chrono::seconds(30);

}  // namespace

Heap::Heap(ChunkSource source)
    : source_(std::move(source)), cache_(source_.capacity / kCacheDivisor), own_(make_arena(false)) {}

std::shared_ptr<Arena> Heap::make_arena(bool is_pool) {
  auto arena = std::make_shared<Arena>(is_pool, [this](ChunkPointer chunk) {
    if (!source_.is_guarded && cache_.give_back(std::move(chunk))) source_.on_idle(cache_);
  });
  const std::lock_guard lock(mutex_);
  std::erase_if(arenas_, [](const auto& weak) { return weak.expired(); });
  arenas_.push_back(arena);
  return arena;
}

std::shared_ptr<Arena> Heap::make_pool() { return make_arena(true); }

std::vector<std::shared_ptr<Arena>> Heap::arenas() {
  std::vector<std::shared_ptr<Arena>> alive;
  const std::lock_guard lock(mutex_);
  for (const auto& weak : arenas_) {
    if (auto arena = weak.lock()) alive.push_back(std::move(arena));
  }
  return alive;
}

Block Heap::grow(Arena& arena, const BlockRequest& request) {
  const size_t size = source_.is_guarded ? request.size : align_up(request.size, kChunkBytes);
  const auto has_room = [&] {
    return size <= arena.max_bytes - arena.usage(Arena::Figure::kReserved).current;
  };
  if (!has_room()) arena.trim_to(0);
  std::optional<Block> block;
  if (has_room()) {
    const ChunkPointer cached = cache_.take(size);
    block = arena.take_from(cached ? cached : source_.make(size), request);
  }
  if (!block) fail(CUDA_ERROR_OUT_OF_MEMORY, "the pool has reached its maximum size");
  return *block;
}

Block Heap::take_or_grow(Arena& arena, const BlockRequest& request, bool is_alone) {
  if (auto block = is_alone ? std::nullopt : arena.take(request, source_.capacity / kSplitDivisor))
    return *block;
  try {
    return grow(arena, request);
  } catch (const ApiError&) {
    if (!release_idle()) throw;
    return grow(arena, request);
  }
}

Block Heap::allocate(BlockRequest request, Arena* pool) {
  Arena& arena = pool != nullptr ? *pool : *own_;
  // As in CUDA, a large cudaMalloc has its chunk to itself: it pins no other, and can be shared on its own.
  const bool is_large = pool == nullptr && request.size > kChunkBytes / 2;
  if (is_large && !source_.is_guarded) request.size = align_up(request.size, kChunkBytes);
  for (bool has_waited = false;; has_waited = true) {
    try {
      return take_or_grow(arena, request, is_large || source_.is_guarded);
    } catch (const ApiError&) {
      const bool has_limit = arena.max_bytes != UINT64_MAX;
      if (auto block = source_.is_guarded ? std::nullopt : arena.take(request)) return *block;
      for (const auto& lender : arenas()) {
        if (auto block = source_.is_guarded || has_limit ? std::nullopt : lender->take(request))
          return *block;
      }
      if (has_waited || !wait_for_streams(request.size)) throw;
    }
  }
}

bool Heap::wait_for_streams(uint64_t wanted) {
  std::vector<MarkerPointer> markers;
  uint64_t bytes = source_.free_bytes();
  for (const auto& arena : arenas()) {
    const auto [own_markers, own_bytes] = arena->awaited();
    markers.insert(markers.end(), own_markers.begin(), own_markers.end());
    bytes += own_bytes;
  }
  if (bytes < wanted) return false;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  wait_until([&] {
    return std::ranges::all_of(markers,
                               [](const auto& marker) { return marker->poll() || marker->is_over(); }) ||
           std::chrono::steady_clock::now() > deadline;
  });
  return true;
}

bool Heap::release_idle() {
  bool has_released = false;
  for (const auto& arena : arenas()) has_released |= arena->trim_to(0);
  return cache_.release() || has_released;
}

bool Heap::trim() {
  bool has_more = false;
  for (const auto& arena : arenas()) {
    arena->trim_to(arena->release_threshold);
    has_more |= arena->is_above_threshold();
  }
  return has_more;
}

}  // namespace transom::core
