// What the addresses of one access cost: conflicts in LDS, and lines in a cache.
#pragma once
#include "emulator/isa/observer.h"

namespace transom::emulator::timing {

struct LdsCycles {
  unsigned total;
  unsigned conflicts;
};

// Lanes that read one dword share a cycle, but atomics on it take turns.
LdsCycles lds_cycles(const Touch& touch, bool is_atomic);

class Lines {
 public:
  Lines(const Touch& touch, unsigned line_bytes);

  const u64* begin() const { return lines_.data(); }
  const u64* end() const { return lines_.data() + count_; }
  unsigned size() const { return count_; }

 private:
  std::array<u64, 2 * kRow> lines_;  // Distinct, and in units of a line.
  unsigned count_ = 0;
};

}  // namespace transom::emulator::timing
