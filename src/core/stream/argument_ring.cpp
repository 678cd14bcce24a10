#include "core/stream/argument_ring.h"

#define XXH_INLINE_ALL
#include <emmintrin.h>
#include <xxhash.h>

#include <cstring>
#include <utility>

#include "ptx-jit/target/gpus.h"

namespace transom::core {

ArgumentRing::ArgumentRing(const hsa::Gpu& gpu) : on_host_(hsa::Memory::for_kernel_arguments(gpu, kBytes)) {
  if (!jit::find_gpu(gpu.isa)->takes_arguments_in_own_memory) return;
  on_gpu_ = hsa::Memory::on_gpu_for_host(gpu, kBytes + kSlots * kSlotBytes);
  slots_.resize(kSlots);
}

void ArgumentRing::write_to_gpu(std::span<const std::byte> arguments, std::byte* start) {
  if (arguments.empty()) return;
  std::ranges::copy(arguments, start);
  last_written_ = start + arguments.size() - 1;
  last_byte_ = arguments.back();
}

std::byte* ArgumentRing::keep(std::span<const std::byte> arguments, uint64_t sequence, Progress& progress) {
  if (!on_gpu_ || arguments.size() > kSlotBytes) return nullptr;
  const uint64_t hash = XXH3_64bits(arguments.data(), arguments.size());
  Slot& slot = slots_[hash % kSlots];
  std::byte* const start = on_gpu_->data() + kBytes + hash % kSlots * kSlotBytes;
  if (slot.arguments.size() != arguments.size() ||
      std::memcmp(slot.arguments.data(), arguments.data(), arguments.size()) != 0) {
    if (std::exchange(slot.last_hash, hash) != hash || !progress.has_completed(slot.last_user))
      return nullptr;
    slot.arguments.assign(arguments.begin(), arguments.end());
    write_to_gpu(arguments, start);
  }
  slot.last_user = sequence;
  return start;
}

// Writes over the bus are combined and posted. A read cannot pass them.
void ArgumentRing::read_back() {
  _mm_sfence();
  *last_written_ = last_byte_;
  _mm_mfence();
  [[maybe_unused]] const std::byte echo = *std::exchange(last_written_, nullptr);
}

}  // namespace transom::core
