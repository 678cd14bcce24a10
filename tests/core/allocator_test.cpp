// Random allocations against a model of the kernel driver, of streams, and of who may have which bytes.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <random>
#include <utility>

#include "core/memory/heap.h"
#include "support/arithmetic.h"

namespace transom::core {
namespace {

constexpr uint64_t kCapacity = 96 * kChunkBytes;
constexpr uint64_t kStreams = 3;

struct Held {
  Block block;
  size_t asked;
};

// Freed by a stream that has yet to pass the point.
struct Pending {
  uint64_t address, size, stream_id;
};

class Model {
 public:
  explicit Model(unsigned seed) : random_(seed) {}

  void step() {
    const unsigned choice = random_() % 100;
    if (choice < 50) {
      allocate();
    } else if (choice < 92) {
      free_one();
    } else if (choice < 98) {
      finish_stream(1 + random_() % kStreams);
    } else {
      heap_.trim();
    }
  }

  void check_that_nothing_is_lost() {
    while (!held_.empty()) free_one();
    for (uint64_t stream = 1; stream <= kStreams; ++stream) finish_stream(stream);
    for (const auto& pool : pools_) CHECK(pool->usage(Arena::Figure::kUsed).current == 0);
    CHECK(heap_.allocate(BlockRequest::for_bytes(kCapacity)).size == kCapacity);
    CHECK(failures_ != 0);
  }

 private:
  ChunkPointer make_chunk(size_t size) {
    if (size > free_bytes()) fail(CUDA_ERROR_OUT_OF_MEMORY);
    // Chunks touch, so that merging across them would be noticed.
    const uint64_t address = std::exchange(next_address_, next_address_ + size);
    (*chunks_)[address] = size;
    return std::make_shared<Chunk>(
        address, size, Resource(this, [chunks = chunks_, address](auto) { chunks->erase(address); }));
  }

  uint64_t free_bytes() const {
    uint64_t bytes = kCapacity;
    for (const auto& [address, size] : *chunks_) bytes -= size;
    return bytes;
  }

  void allocate() {
    BlockRequest request = BlockRequest::for_bytes(1 + random_() % (uint64_t{1} << (4 + random_() % 22)));
    Arena* pool = random_() % 3 == 0 ? nullptr : pools_.at(random_() % pools_.size()).get();
    if (pool != nullptr) request.stream_id = 1 + random_() % kStreams;
    try {
      const Block block = heap_.allocate(request, pool);
      check_block(block, request);
      take_over_pending(block);
      held_[block.address] = {block, request.asked};
    } catch (const ApiError&) {
      ++failures_;
      check_that_nothing_fits(pool == nullptr && request.size > kChunkBytes / 2
                                  ? align_up(request.size, kChunkBytes)
                                  : request.size);
    }
  }

  void check_block(const Block& block, const BlockRequest& request) {
    const uint64_t end = block.address + block.size;
    REQUIRE((block.size >= request.asked && block.address % request.alignment == 0));
    REQUIRE((block.address >= block.chunk->address &&
             end <= block.chunk->address + chunks_->at(block.chunk->address)));
    const auto after = held_.lower_bound(block.address);
    REQUIRE((after == held_.end() || after->first >= end));
    REQUIRE((after == held_.begin() ||
             std::prev(after)->first + std::prev(after)->second.block.size <= block.address));
    REQUIRE(std::ranges::none_of(pending_, [&](const Pending& freed) {
      return freed.stream_id != request.stream_id && freed.address < end &&
             block.address < freed.address + freed.size;
    }));
  }

  // Whoever frees the block must first wait for the stream that allocated it.
  void take_over_pending(const Block& block) {
    const uint64_t end = block.address + block.size;
    for (const Pending& freed : std::exchange(pending_, {})) {
      const uint64_t freed_end = freed.address + freed.size;
      const uint64_t back = std::max(freed.address, end);
      const uint64_t front_end = std::min(freed_end, block.address);
      if (freed.address < front_end)
        pending_.push_back({freed.address, front_end - freed.address, freed.stream_id});
      if (back < freed_end) pending_.push_back({back, freed_end - back, freed.stream_id});
    }
  }

  // Neither in the gaps between blocks, nor in what the driver has or could be given back.
  void check_that_nothing_fits(uint64_t size) {
    constexpr uint64_t kMaxPadding = 4096;
    uint64_t obtainable = free_bytes();
    for (const auto& [start, bytes] : *chunks_) {
      uint64_t gap_start = start;
      uint64_t widest = 0;
      for (auto at = held_.lower_bound(start); at != held_.lower_bound(start + bytes); ++at) {
        widest = std::max(widest, at->first - gap_start);
        gap_start = at->first + at->second.block.size;
      }
      widest = std::max(widest, start + bytes - gap_start);
      if (widest == bytes) obtainable += bytes;
      REQUIRE(widest < size + kMaxPadding);
    }
    REQUIRE(obtainable < align_up(size, kChunkBytes));
  }

  void free_one() {
    if (held_.empty()) return;
    const auto [block, asked] = held_.extract(std::next(held_.begin(), random_() % held_.size())).mapped();
    StreamPoint point;
    if (random_() % 2 == 0) {
      const auto marker = std::make_shared<Marker>(sticky_error_, nullptr);
      point = {1 + random_() % kStreams, marker};
      pending_.push_back({block.address, block.size, point.stream_id});
      markers_[point.stream_id].push_back(marker);
    }
    block.chunk->arena->give_back(block, asked, point);
  }

  void finish_stream(uint64_t stream_id) {
    for (const auto& marker : std::exchange(markers_[stream_id], {})) marker->place({});
    std::erase_if(pending_, [&](const Pending& freed) { return freed.stream_id == stream_id; });
  }

  // The heap asks this just before it waits for the streams, which then finish.
  uint64_t free_bytes_once_streams_finish() {
    for (uint64_t stream = 1; stream <= kStreams; ++stream) finish_stream(stream);
    return free_bytes();
  }

  std::mt19937 random_;
  std::shared_ptr<std::map<uint64_t, uint64_t>> chunks_ = std::make_shared<std::map<uint64_t, uint64_t>>();
  uint64_t next_address_ = kChunkBytes;
  std::shared_ptr<StickyError> sticky_error_ = std::make_shared<StickyError>();
  Heap heap_{{kCapacity, [this](size_t size) { return make_chunk(size); },
              [this] { return free_bytes_once_streams_finish(); }, [](ChunkCache&) {}}};
  std::array<std::shared_ptr<Arena>, 2> pools_{heap_.make_pool(), heap_.make_pool()};
  std::map<uint64_t, Held> held_;
  std::vector<Pending> pending_;
  std::map<uint64_t, std::vector<std::shared_ptr<Marker>>> markers_;
  int failures_ = 0;
};

TEST_CASE("blocks never overlap, nothing is lost, and no allocation fails while it would fit") {
  const unsigned seed = GENERATE(range(0, 12));
  CAPTURE(seed);
  Model model(seed);
  for (int step = 0; step < 4000; ++step) model.step();
  model.check_that_nothing_is_lost();
}

}  // namespace
}  // namespace transom::core
