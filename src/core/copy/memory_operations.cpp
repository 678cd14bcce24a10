#include "core/copy/memory_operations.h"

#include "core/launch/transfer_kernel.h"
#include "core/memory/allocation.h"

namespace transom::core {
namespace {

// Waits and writes lay their fields out alike.
struct Word {
  AllocationPointer allocation;
  uint64_t offset;
  size_t size;
  uint64_t value;
};

bool is_wait(CUstreamBatchMemOpType type) {
  return type == CU_STREAM_MEM_OP_WAIT_VALUE_32 || type == CU_STREAM_MEM_OP_WAIT_VALUE_64;
}

bool is_write(CUstreamBatchMemOpType type) {
  return type == CU_STREAM_MEM_OP_WRITE_VALUE_32 || type == CU_STREAM_MEM_OP_WRITE_VALUE_64;
}

Word word_of(const CUstreamBatchMemOpParams& operation) {
  const auto& fields = operation.waitValue;
  const bool is_wide = fields.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64 ||
                       fields.operation == CU_STREAM_MEM_OP_WRITE_VALUE_64;
  const size_t size = is_wide ? 8 : 4;
  auto allocation = find_allocation(fields.address);
  require(allocation && allocation->offset_of(fields.address) + size <= allocation->size,
          "the address is not memory that CUDA knows");
  require(fields.address % size == 0, "the address is not aligned");
  const uint64_t offset = allocation->offset_of(fields.address);
  return {std::move(allocation), offset, size, is_wide ? fields.value64 : fields.value};
}

uint64_t read_word(const Word& word) {
  void* address = reinterpret_cast<void*>(word.allocation->address + word.offset);
  if (word.allocation->is_on_host()) {
    return word.size == 8 ? std::atomic_ref(*static_cast<uint64_t*>(address)).load()
                          : std::atomic_ref(*static_cast<uint32_t*>(address)).load();
  }
  uint64_t value = 0;
  hsa::copy_now(&value, address, word.size);
  return value;
}

bool is_satisfied(const Word& word, unsigned comparison) {
  // At the top of 64 bits, both widths wrap and compare alike.
  const unsigned shift = 64 - 8 * word.size;
  const uint64_t actual = read_word(word) << shift;
  const uint64_t wanted = word.value << shift;
  switch (comparison) {
    case CU_STREAM_WAIT_VALUE_GEQ: return static_cast<int64_t>(actual - wanted) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ: return actual == wanted;
    case CU_STREAM_WAIT_VALUE_AND: return (actual & wanted) != 0;
    default: return ~(actual | wanted) >> shift != 0;
  }
}

}  // namespace

void validate(const MemoryOperations& batch) {
  for (const CUstreamBatchMemOpParams& operation : batch.operations) {
    if (operation.operation == CU_STREAM_MEM_OP_BARRIER) continue;
    const bool flushes =
        operation.operation == CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES ||
        (is_wait(operation.operation) && (operation.waitValue.flags & CU_STREAM_WAIT_VALUE_FLUSH) != 0);
    require(!flushes, "remote writes cannot be flushed", CUDA_ERROR_NOT_SUPPORTED);
    require(is_wait(operation.operation) || is_write(operation.operation),
            "there is no such memory operation");
    require_flags(operation.waitValue.flags,
                  is_wait(operation.operation) ? 3 : CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER);
    word_of(operation);
  }
}

// A marker's packet releases to the whole system: first what the stream has written, and then the word.
void run(Stream& stream, const MemoryOperations& batch) {
  for (const CUstreamBatchMemOpParams& operation : batch.operations) {
    if (is_wait(operation.operation)) {
      stream.wait_on_host([word = word_of(operation), flags = operation.waitValue.flags] {
        return is_satisfied(word, flags);
      });
    } else if (is_write(operation.operation)) {
      const Word word = word_of(operation);
      require(share_with(*word.allocation, stream.context->device),
              "the memory is on a GPU that this one cannot reach");
      if ((operation.writeValue.flags & CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER) == 0)
        stream.mark_with_signal();
      dispatch_fill(stream, {word.allocation->gpu_address + word.offset}, word.value, {word.size}, nullptr);
      stream.mark_with_signal();
    } else {
      stream.mark_with_signal();
    }
  }
}

}  // namespace transom::core
