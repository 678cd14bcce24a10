#pragma once
#include "emulator/isa/instruction.h"

namespace transom::emulator {

// The fastest handler that can run a vector ALU instruction whose operands are all filled in.
Handler vector_handler(const Instruction& instruction);

}  // namespace transom::emulator
