// Where a hardware queue's kernels find their arguments. Positions count bytes without wrapping.
#pragma once
#include <span>

#include "hsa/memory.h"

namespace transom::core {

class ArgumentRing {
 public:
  static constexpr size_t kBytes = 1 << 20;

  explicit ArgumentRing(const hsa::Gpu& gpu);

  uint64_t end() const { return end_; }
  uint64_t end_after(size_t bytes) const;
  // The caller makes sure that the GPU is done with what was there.
  std::byte* write(std::span<const std::byte> arguments);
  // Call it before the GPU is told of what was written.
  void settle();
  void release() { memory_ = {}; }

 private:
  hsa::Memory memory_;
  bool is_on_gpu_ = false;
  uint64_t end_ = 0;
  volatile std::byte* last_written_ = nullptr;  // Null once it has settled.
  std::byte last_byte_{};
};

}  // namespace transom::core
