// A queue of one of the GPU's copy engines, which need no compute unit. The scheduler's lock guards it.
#pragma once
#include <span>

#include "emulator/engine/gpu.h"
#include "emulator/events.h"
#include "emulator/timing/timeline.h"

namespace transom::emulator {

class SdmaQueue {
 public:
  // The doorbell and the read pointer count bytes, and never wrap.
  SdmaQueue(Gpu& gpu, Events& events, std::span<const u32> ring, u64& read_pointer, u64& doorbell);

  Gpu& gpu() const { return gpu_; }
  // Carries out packets, until one has to wait or a turn's bytes have moved. Returns whether any did.
  bool advance(Tlb& tlb);

 private:
  u32 word(size_t index) const { return ring_[(read_ / sizeof(u32) + index) % ring_.size()]; }
  u32 field(size_t index, unsigned first, unsigned bits) const {
    return word(index) >> first & ~0U >> (32 - bits);
  }
  u64 pair(size_t index) const { return word(index) | u64{word(index + 1)} << 32; }

  // Zero if the engine has no such packet.
  size_t packet_words() const;
  // Each returns whether the packet is done.
  bool execute(Tlb& tlb);
  bool copy_linear(Tlb& tlb);
  bool copy_window(Tlb& tlb);
  bool poll(Tlb& tlb);
  bool add(Tlb& tlb);
  void move(Tlb& tlb, u64 to, u64 from, u64 bytes);

  Gpu& gpu_;
  Events& events_;
  std::span<const u32> ring_;
  u64& read_pointer_;
  u64& doorbell_;
  u64 written_ = 0;
  u64 read_ = 0;
  u64 done_ = 0;  // The bytes or rows of the present packet.
  u64 moved_in_turn_ = 0;
  bool is_hung_ = false;
  timing::Track track_;
};

}  // namespace transom::emulator
