// Where paths join, the register allocator must put its copies and spills after the lanes are switched on
// again. But it looks no further than a scalar move or load, which it may have put there itself. They are
// moved to their place:
//
//   v_mov v1, 5;  s_mov s4, 2;  s_or exec, s2    =>    s_mov s4, 2;  s_or exec, s2;  v_mov v1, 5
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineInstr;

// One that is a terminator ends a block of its own, and rightly comes last. With a constant, it begins
// whole-wave code instead.
bool restores_lanes(const MachineInstr& instruction, llvm::MCRegister exec) {
  return has_name(instruction, {"S_OR_B", "S_OR_SAVEEXEC_B"}) && !instruction.isTerminator() &&
         instruction.getOperand(1).isReg() &&
         instruction.modifiesRegister(exec, instruction.getMF()->getSubtarget().getRegisterInfo());
}

bool depends_on_lanes(const MachineInstr& instruction) {
  if (has_name(instruction, {"V_", "AV_", "SI_SPILL_V", "SI_SPILL_A"})) return true;
  if (!instruction.isCopy() && !instruction.isKill()) return false;
  const llvm::StringRef result =
      instruction.getMF()->getSubtarget().getRegisterInfo()->getName(instruction.getOperand(0).getReg());
  return result.starts_with("VGPR") || result.starts_with("AGPR");
}

void restore_lanes_first(llvm::MachineFunction& function) {
  const llvm::MCRegister exec = register_named(function, "EXEC_LO");
  for (llvm::MachineBasicBlock& block : function) {
    llvm::SmallVector<MachineInstr*> early;
    bool is_whole_wave = false;
    for (MachineInstr& instruction : llvm::make_early_inc_range(block)) {
      if (restores_lanes(instruction, exec)) {
        const auto place = std::next(llvm::MachineBasicBlock::iterator(instruction));
        for (MachineInstr* each : early) block.splice(place, &block, each);
      } else if (instruction.modifiesRegister(exec, function.getSubtarget().getRegisterInfo())) {
        is_whole_wave = !is_whole_wave;
      } else if (!is_whole_wave && depends_on_lanes(instruction)) {
        early.push_back(&instruction);
      }
    }
  }
}

}  // namespace

llvm::Pass* create_early_spill_pass(const Gpu& /*gpu*/) {
  return new PassOf<restore_lanes_first>("Switch lanes on before spilling");
}

}  // namespace transom::jit::workarounds
