// Where a hardware queue's kernels find their arguments. Positions count bytes without wrapping.
#pragma once
#include <algorithm>
#include <span>
#include <vector>

#include "core/stream/progress.h"
#include "hsa/memory.h"
#include "hsa/queue.h"
#include "support/arithmetic.h"

namespace transom::core {

class ArgumentRing {
 public:
  static constexpr size_t kBytes = 1 << 20;

  explicit ArgumentRing(const hsa::Gpu& gpu);

  bool can_be_on_gpu() const { return on_gpu_.has_value(); }
  uint64_t end() const { return end_; }
  uint64_t end_after(size_t bytes) const;
  // The caller makes sure that the GPU is done with what was there.
  // The GPU reads its own memory sooner, but settling costs the host a trip over the bus, which a batch
  // shares, and which delays nothing while the GPU is behind.
  std::byte* write(std::span<const std::byte> arguments, bool may_wait);
  // Arguments that come a second time stay in the GPU's memory, where later launches find them at no cost.
  // Null if these are not there. `sequence` is the number of the launch that would use them.
  std::byte* keep(std::span<const std::byte> arguments, uint64_t sequence, Progress& progress);
  // Call it before the GPU is told of what was written.
  void settle() {
    if (last_written_ != nullptr) read_back();
  }
  void release() {
    on_host_ = {};
    on_gpu_.reset();
  }

 private:
  // A whole cache line, so that the GPU never holds a line that the host is still writing.
  static constexpr size_t kAlignment = 128;

  // They follow the ring. Each holds the arguments of one launch, and is chosen by their hash.
  static constexpr size_t kSlots = 512, kSlotBytes = 512;
  struct Slot {
    uint64_t last_hash = 0;
    uint64_t last_user = 0;
    std::vector<std::byte> arguments;
  };

  void write_to_gpu(std::span<const std::byte> arguments, std::byte* start);
  void read_back();

  hsa::Memory on_host_;
  std::optional<hsa::Memory> on_gpu_;
  std::vector<Slot> slots_;
  uint64_t end_ = 0;
  volatile std::byte* last_written_ = nullptr;  // Null once it has settled.
  std::byte last_byte_{};
};

inline uint64_t ArgumentRing::end_after(size_t bytes) const {
  const uint64_t size = align_up(bytes, kAlignment);
  return (end_ % kBytes + size > kBytes ? align_up(end_, kBytes) : end_) + size;
}

inline std::byte* ArgumentRing::write(std::span<const std::byte> arguments, bool may_wait) {
  const bool goes_to_gpu = may_wait && on_gpu_;
  std::byte* const ring = goes_to_gpu ? on_gpu_->data() : on_host_.data();
  const uint64_t size = align_up(arguments.size(), kAlignment);
  end_ = end_after(size);
  for (size_t line = 0; line < 2 * kAlignment; line += 64)
    hsa::prefetch_for_writing(ring + (end_ + size + line) % kBytes);
  std::byte* start = ring + (end_ - size) % kBytes;
  if (goes_to_gpu) {
    write_to_gpu(arguments, start);
  } else {
    std::ranges::copy(arguments, start);
  }
  return start;
}

}  // namespace transom::core
