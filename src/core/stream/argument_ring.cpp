#include "core/stream/argument_ring.h"

#include <emmintrin.h>

#include <algorithm>
#include <utility>

#include "hsa/queue.h"
#include "ptx-jit/target/gpus.h"
#include "support/arithmetic.h"

namespace transom::core {
namespace {

// A whole cache line, so that the GPU never holds a line that the host is still writing.
constexpr size_t kArgumentAlignment = 128;

}  // namespace

ArgumentRing::ArgumentRing(const hsa::Gpu& gpu) {
  auto near = jit::find_gpu(gpu.isa)->takes_arguments_in_own_memory
                  ? hsa::Memory::on_gpu_for_host(gpu, kBytes)
                  : std::nullopt;
  is_on_gpu_ = near.has_value();
  memory_ = near ? std::move(*near) : hsa::Memory::for_kernel_arguments(gpu, kBytes);
}

uint64_t ArgumentRing::end_after(size_t bytes) const {
  const uint64_t size = align_up(bytes, kArgumentAlignment);
  return (end_ % kBytes + size > kBytes ? align_up(end_, kBytes) : end_) + size;
}

std::byte* ArgumentRing::write(std::span<const std::byte> arguments) {
  const uint64_t size = align_up(arguments.size(), kArgumentAlignment);
  end_ = end_after(size);
  for (size_t line = 0; line < 2 * kArgumentAlignment; line += 64)
    hsa::prefetch_for_writing(memory_.data() + (end_ + size + line) % kBytes);
  std::byte* start = memory_.data() + (end_ - size) % kBytes;
  std::ranges::copy(arguments, start);
  if (!arguments.empty()) {
    last_written_ = start + arguments.size() - 1;
    last_byte_ = arguments.back();
  }
  return start;
}

// Writes over the bus are combined and posted. A read cannot pass them.
void ArgumentRing::settle() {
  if (!is_on_gpu_ || last_written_ == nullptr) return;
  _mm_sfence();
  *last_written_ = last_byte_;
  _mm_mfence();
  [[maybe_unused]] const std::byte echo = *std::exchange(last_written_, nullptr);
}

}  // namespace transom::core
