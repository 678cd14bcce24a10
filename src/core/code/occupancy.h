#pragma once
#include "core/code/module.h"

namespace transom::core {

// How many blocks one multiprocessor of the AMD GPU holds at once; 0 if such a block cannot be launched.
uint32_t resident_blocks(Function& function, uint32_t block_threads, size_t dynamic_shared_bytes);

struct BestBlock {
  uint32_t threads = 0;
  uint32_t grid = 0;  // The fewest blocks that fill the GPU.
};

// The largest block among those that keep the most threads resident.
BestBlock best_block(Function& function, uint32_t max_threads,
                     const std::function<size_t(uint32_t threads)>& dynamic_shared_bytes);

// The most dynamic shared memory with which `blocks` blocks still fit.
size_t available_dynamic_shared(Function& function, uint32_t blocks, uint32_t block_threads);

}  // namespace transom::core
