// Where compiled code finds the wave's registers, and which of them an instruction uses.
#pragma once
#include <bitset>
#include <span>

#include "emulator/compiler/assembler.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {

// Calls leave these alone.
constexpr HostRegister kWavePointer = kRbx;
constexpr HostRegister kRowsPointer = kRbp;
constexpr HostRegister kTurnPointer = kR15;

constexpr unsigned kRowBytes = kRow * sizeof(u32);

inline Location scalar_location(unsigned reg) {
  return Location::at(kWavePointer, offsetof(Wave, scalars) + reg * sizeof(u32));
}

// The scalar registers, then the vector ones.
using RegisterSet = std::bitset<kScalarRegisters + 512 + kSpareRows>;
constexpr unsigned vector_bit(unsigned reg) { return kScalarRegisters + reg; }

struct Effects {
  RegisterSet reads;
  RegisterSet writes;
  RegisterSet live;  // What may be read, from this instruction on, before it is overwritten.
};

// The form that an instruction has under a MODE.
Form form_under(const Instruction& instruction, u32 mode);

// One for each instruction, and one for what follows them.
std::vector<Effects> analyse(std::span<const Instruction> instructions, unsigned half_count, u32 mode);

}  // namespace transom::emulator
