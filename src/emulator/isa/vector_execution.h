#pragma once
#include "emulator/isa/instruction.h"

namespace transom::emulator {

void run_vector(Wave& wave, const Instruction& instruction);

// Fetches a source across lanes (DPP) into the spare registers, with the lanes that stay enabled.
void gather_pattern(Wave& wave, const Instruction& instruction);

}  // namespace transom::emulator
