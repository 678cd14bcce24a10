#pragma once
#include "emulator/compiler/registers.h"

namespace transom::emulator {

// Emits a kScalarOperation if the host has an instruction like it, and says whether it did.
bool emit_scalar_operation(Assembler& out, const Instruction& instruction);

}  // namespace transom::emulator
