// How a vector memory instruction goes through its lanes, in any address space.
#pragma once
#include <array>

#include "emulator/isa/rows.h"
#include "emulator/isa/transfer.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {

// The active lanes of one half of a wave, and a 32-bit offset for each.
struct Access {
  Wave& wave;
  const Instruction& instruction;
  u32* registers;
  u32 mask;
  unsigned first_lane;
  Transfer transfer = instruction.transfer;
  unsigned bytes = instruction.bytes;
  u64 address = 0;  // From which the offsets count, outside LDS.

  const u32* row(const Operand& operand, unsigned dword = 0) const {
    return registers + (operand.reg + dword) * kRow;
  }
  Access only(u32 lanes) const {
    Access part = *this;
    part.mask = lanes;
    return part;
  }
  void apply(u8* base, const u32* offsets) const {
    if (wave.group->observer != nullptr && mask != 0)
      wave.group->observer->touch(wave, instruction, {base, offsets, mask, bytes, address});
    transfer(instruction, registers, mask, base, offsets, wave.mode);
  }
  void apply_to_lane(unsigned lane, u8* place) const {
    static constexpr Rows<1> kZeros{};
    transfer(instruction, registers, 1U << lane, place, kZeros.lanes, wave.mode);
  }
};

template <void (*Run)(const Access&)>
[[gnu::noinline]] void run_half(Wave& wave, const Instruction& instruction, unsigned half) {
  Run({wave, instruction, wave.halves[half], wave.scalars[kExec + half], half * kRow});
}

// Serves all the lanes at once, or does nothing and returns false.
using Shortcut = bool (*)(Wave& wave, const Instruction& instruction, u32* registers, u32 mask);

template <void (*Run)(const Access&), Shortcut Try>
void run_each_half(Wave& wave, const Instruction& instruction) {
  unsigned half = 0;
  do {
    const u32 mask = wave.scalars[kExec + half];
    if (mask != 0 && (wave.group->observer != nullptr || !Try(wave, instruction, wave.halves[half], mask)))
        [[unlikely]]
      run_half<Run>(wave, instruction, half);
  } while (++half < wave.half_count);
}

inline bool no_shortcut(Wave& /*wave*/, const Instruction& /*instruction*/, u32* /*registers*/,
                        u32 /*mask*/) {
  return false;
}

template <void (*Run)(const Access&), Shortcut Try = no_shortcut>
constexpr Handler kHalves = guarded<run_each_half<Run, Try>>;

template <class Predicate>
[[gnu::always_inline]] inline u32 lanes_where(const u32* row, Predicate predicate) {
  u32 mask = 0;
  for_each_octet([&](unsigned first) { mask |= mask_of_octet(predicate(octet(row, first))) << first; });
  return mask;
}

[[gnu::always_inline]] inline u32 lanes_within(const u32* offsets, u32 lowest, u32 highest) {
  return lanes_where(offsets, [&](Octet offset) { return offset - lowest <= highest - lowest; });
}

// Whether `excess` gives at most `limit` for each active lane. It takes the first lane of an octet.
template <class Excess>
[[gnu::always_inline]] inline bool all_at_most(u32 mask, u32 limit, Excess excess) {
  Octet most{};
  const auto include = [&](Octet more) { most = most > more ? most : more; };
  if (mask == kAllLanes) [[likely]] {
    for_each_octet([&](unsigned first) { include(excess(first)); });
  } else {
    for_each_octet([&](unsigned first) { include(excess(first) & octet_of_mask(mask, first)); });
  }
  return mask_of_octet(most <= limit) == 0xff;
}

[[gnu::always_inline]] inline Rows<1> plus(const u32* row, u32 amount) {
  Rows<1> sums;
  for_each_octet([&](unsigned first) { octet(sums.lanes, first) = octet(row, first) + amount; });
  return sums;
}

// For an access whose bytes do not lie together. Where `locate` gives null, a byte is zero and not written.
template <class Locate>
void access_bytewise(const Access& access, unsigned lane, Locate locate) {
  alignas(16) std::array<u8, 16> buffer{};
  std::array<u8*, 16> places{};
  access.wave.stray_lane = access.first_lane + lane;
  for (unsigned byte = 0; byte < access.bytes; ++byte) {
    places[byte] = locate(byte);
    if (places[byte] != nullptr) buffer[byte] = *places[byte];
  }
  access.apply_to_lane(lane, buffer.data());
  for (unsigned byte = 0; byte < access.bytes && access.instruction.writes_memory; ++byte) {
    if (places[byte] != nullptr) *places[byte] = buffer[byte];
  }
}

void access_lds(const Access& access, const u32* offsets);
// Ends a load that goes straight to LDS: puts the lanes' results side by side there, from the address in M0.
void deposit_in_lds(const Access& access);

}  // namespace transom::emulator
