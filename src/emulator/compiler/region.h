// Compiles the rest of a trace, from an instruction that waves often start at, to host code.
#pragma once
#include "emulator/isa/compiled.h"

namespace transom::emulator {

// If there are checks, the code reports each instruction to the wave's scoreboard.
CompiledRegion compile_region(const Instruction* first, const KernelShape& shape, u32 mode);

}  // namespace transom::emulator
