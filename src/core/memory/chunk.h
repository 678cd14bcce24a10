#pragma once
#include "core/stream/hardware_queue.h"

namespace transom::core {

class Arena;

// AMD's large page, and the least that is asked of the kernel driver for the application's allocations.
inline constexpr size_t kChunkBytes = 2 << 20;

// Memory that the kernel driver knows as one piece, and so maps and shares only whole.
struct Chunk {
  Chunk(uint64_t address, size_t size, Resource memory, bool is_svm = false)
      : address(address), size(size), memory(std::move(memory)), is_svm(is_svm) {}

  const uint64_t address;
  const size_t size;
  const Resource memory;
  const bool is_svm;
  // False once another process may have it, or its pages may have moved.
  std::atomic<bool> is_reusable = true;
  std::shared_ptr<Arena> arena;    // Null unless it is being divided into blocks.
  std::vector<hsa_agent_t> users;  // The GPUs that it was opened to. Under the allocation table's lock.
};

using ChunkPointer = std::shared_ptr<Chunk>;

struct Block {
  ChunkPointer chunk;
  uint64_t address = 0;
  size_t size = 0;  // At least what was asked for.
};

// A point in a stream, after which that stream's work no longer uses a block.
struct StreamPoint {
  uint64_t stream_id = 0;
  std::shared_ptr<const class Marker> marker;
};

}  // namespace transom::core
