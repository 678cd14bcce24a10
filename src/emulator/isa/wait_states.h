// CDNA does not interlock some pairs of instructions: others, or s_nop, must come between them. That depends
// on the code alone, so it is checked as a trace is decoded. A pair on either side of a taken branch is not
// seen.
#pragma once
#include <deque>
#include <span>

#include "emulator/isa/syntax.h"

namespace transom::emulator {

class WaitStates {
 public:
  // The scalar registers, the hardware registers, and the vector registers.
  using Registers = std::bitset<kScalarRegisters + 64 + 512>;

  struct Issued {
    u32 traits = 0;
    Registers reads;
    Registers writes;
    Registers special;  // A lane select, a matrix's factors, or the data of a wide store.
    Registers implied;  // EXEC and M0.
    unsigned matrix_latency = 0;
    unsigned end = 0;  // The clock after it.
  };

  // Takes instructions in their order in memory. Says which rule this one breaks, if any.
  std::optional<std::string> issue(const Syntax& syntax, std::span<const Instruction> steps);

 private:
  std::deque<Issued> recent_;
  unsigned clock_ = 0;
};

}  // namespace transom::emulator
