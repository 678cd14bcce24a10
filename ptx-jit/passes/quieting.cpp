// AMD's minimum and maximum give a NaN if an operand is a signalling one, so LLVM first makes each operand
// quiet. No result of arithmetic needs that, but LLVM loses sight of those at a shuffle or a phi:
//
//   a = V_ADD_F32 ...;  b = V_MOV_B32_dpp a;  c = V_MAX_F32 b, b;  V_MAX_F32 a, c    =>    V_MAX_F32 a, b
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/passes/passes.h"
#include "ptx-jit/passes/quiet_values.h"

namespace transom::jit::passes {
namespace {

using llvm::MachineInstr;

// The maximum of a register and itself, with no modifiers.
bool is_quieting(const MachineInstr& instruction) {
  return name_of(instruction) == "V_MAX_F32_e64" && instruction.getOperand(2).isReg() &&
         instruction.getOperand(2).isIdenticalTo(instruction.getOperand(4)) &&
         llvm::all_of(std::array{1, 3, 5, 6},
                      [&](int index) { return instruction.getOperand(index).getImm() == 0; });
}

void drop_quieting(llvm::MachineFunction& function) {
  llvm::MachineRegisterInfo& registers = function.getRegInfo();
  for (MachineInstr* instruction : instructions_of(function)) {
    if (!is_quieting(*instruction) || !is_quiet(instruction->getOperand(2), registers)) continue;
    const llvm::Register result = instruction->getOperand(0).getReg(),
                         value = instruction->getOperand(2).getReg();
    if (instruction->getOperand(2).getSubReg() != 0 ||
        registers.getRegClass(result) != registers.getRegClass(value))
      continue;
    instruction->eraseFromParent();
    registers.replaceRegWith(result, value);
    registers.clearKillFlags(value);
  }
}

}  // namespace

llvm::Pass* create_quieting_pass(const Gpu& /*gpu*/) {
  return new PassOf<drop_quieting>("Leave quiet NaNs alone");
}

}  // namespace transom::jit::passes
