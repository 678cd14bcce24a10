// Watches a workgroup run. Its waves are then interpreted, and take short turns.
#pragma once
#include "emulator/isa/instruction.h"

namespace transom::emulator {

// Some lanes of one half of a wave, each of which reaches `bytes` at `base + offsets[lane]`.
struct Touch {
  const u8* base;
  const u32* offsets;
  u32 mask;
  unsigned bytes;
  u64 address = 0;  // Of `base`, as the GPU knows it. What lies together there may lie apart here.
};

class Observer {
 public:
  virtual ~Observer() = default;

  virtual void before(const Wave& /*wave*/, const Instruction& /*instruction*/) {}
  // Comes before the data moves. Lanes that are out of range or misaligned in scratch are left out.
  virtual void touch(const Wave& wave, const Instruction& instruction, const Touch& touch) = 0;
  virtual void after(const Wave& /*wave*/, const Instruction& /*instruction*/) {}
};

}  // namespace transom::emulator
