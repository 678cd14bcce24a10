#include "emulator/timing/lanes.h"

#include <algorithm>

#include "emulator/isa/wave.h"

namespace transom::emulator::timing {

// The 32 banks serve 128 bytes in a cycle, so wider accesses go in phases of fewer lanes.
LdsCycles lds_cycles(const Touch& touch, bool is_atomic) {
  constexpr unsigned kBanks = 32;
  const unsigned dwords = std::bit_ceil((touch.bytes + 3) / 4);
  const unsigned lanes = kBanks / dwords;
  LdsCycles cycles{};
  for (unsigned first = 0; first < kRow; first += lanes) {
    std::array<std::array<u32, kRow>, kBanks> wanted;
    std::array<u8, kBanks> depths{};
    for_each_lane(touch.mask & ~u32{0} >> (kRow - lanes) << first, [&](unsigned lane) {
      const u32 unit = touch.offsets[lane] / 4 / dwords;
      const auto known = std::span(wanted[unit % lanes]).first(depths[unit % lanes]);
      if (is_atomic || std::ranges::find(known, unit) == known.end())
        wanted[unit % lanes][depths[unit % lanes]++] = unit;
    });
    const unsigned deepest = std::max<unsigned>(std::ranges::max(depths), 1);
    cycles.total += deepest;
    cycles.conflicts += deepest - 1;
  }
  return cycles;
}

Lines::Lines(const Touch& touch, unsigned line_bytes) {
  const int shift = std::countr_zero(line_bytes);
  for_each_lane(touch.mask, [&](unsigned lane) {
    const u64 address = touch.address + touch.offsets[lane];
    for (const u64 line : {address >> shift, (address + touch.bytes - 1) >> shift}) {
      if (count_ == 0 || (lines_[count_ - 1] != line && std::find(begin(), end(), line) == end()))
        lines_[count_++] = line;
    }
  });
}

}  // namespace transom::emulator::timing
