// Compiles the rest of a trace, from an instruction that waves often start at, to host code.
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

// If there are checks, the code reports each instruction to the wave's scoreboard.
CompiledRegion compile_region(const Instruction* first, const KernelShape& shape, u32 mode);

}  // namespace transom::emulator
