// RDNA 4's rule for scalar registers. Once a vector instruction has read one of a pair, a later write to that
// pair is not seen safely until an s_wait_alu has let it finish:
//
//   v_add_nc_u32 v0, s0, v0
//   s_mov_b32 s0, 1
//   s_wait_alu depctr_sa_sdst(0)  // Without this, the next instruction may read the old s0.
//   v_add_nc_u32 v0, s0, v0
#pragma once
#include <span>

#include "emulator/isa/instruction.h"

namespace transom::emulator {

class Syntax;

class ScalarHazards {
 public:
  static ScalarUse use_by(const Syntax& syntax, std::span<const Instruction> steps);

  // Throws WaveError if the instruction reads a write that has not finished.
  void issue(const ScalarUse& use);

 private:
  using Registers = ScalarUse::Registers;

  void wait(u16 counts);

  Registers read_by_vectors_;  // In whole pairs.
  // The writes to those that are in flight.
  Registers from_scalar_unit_;
  Registers from_vector_unit_;
};

}  // namespace transom::emulator
