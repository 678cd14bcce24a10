// Streams that wait for, or write, a word of memory.
#pragma once
#include "core/stream/stream.h"

namespace transom::core {

struct MemoryOperations {
  std::vector<CUstreamBatchMemOpParams> operations;
};

void validate(const MemoryOperations& batch);
void run(Stream& stream, const MemoryOperations& batch);

}  // namespace transom::core
