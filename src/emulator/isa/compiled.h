// Host code that stands for a run of instructions. compiler/ makes it, and a wave runs it if it is there.
#pragma once
#include <memory>
#include <vector>

#include "emulator/isa/syntax.h"

namespace transom::emulator {

struct Turn;

struct CompiledEntry {
  // Counts each block's instructions as it enters the block. Returns the next instruction to run; or, if
  // the wave's `jump` is set, the end of the block that set it.
  const Instruction* (*run)(Wave& wave, Turn& turn);
  u32 mode;  // It is good only for this value of the MODE register.
  const Instruction* start;
};

struct CompiledRegion {
  std::shared_ptr<const u8> code;
  std::vector<CompiledEntry> entries;  // None if the system allows no executable memory.
};

using CompileRegion = CompiledRegion (*)(const Instruction* first, const KernelShape& shape, u32 mode);

}  // namespace transom::emulator
