// LLVM's disassembler. We read its text: the assembly syntax is documented and the same for every
// generation and LLVM release, which the order of an MCInst's operands is not.
#pragma once
#include <span>
#include <string>

#include "emulator/gpu_model.h"

namespace transom::emulator {

struct Disassembly {
  std::string text;
  unsigned length = 0;  // Zero if the bytes are no instruction.
  u32 first_word = 0;
};

constexpr unsigned kLongestInstruction = 20;

Disassembly disassemble(const GpuModel& model, unsigned lanes, std::span<const u8> bytes);

}  // namespace transom::emulator
