// Hardware does not interlock some pairs of instructions: others must come between them. That depends on the
// code alone, so it is checked as a trace is decoded.
#pragma once
#include <deque>

#include "emulator/isa/issued.h"

namespace transom::emulator {

class WaitStates {
 public:
  static constexpr unsigned kLongest = 19;

  // Takes instructions in the order in which they could run. Says which rule this one breaks, if any.
  std::optional<std::string> issue(const Syntax& syntax, std::span<const Instruction> steps);

 private:
  std::deque<Issued> recent_;  // The latest first.
};

}  // namespace transom::emulator
