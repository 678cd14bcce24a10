// Where paths join, the register allocator must put its copies and spills after the lanes are switched on
// again. But it looks no further than a scalar move, which it may have put there itself. They are moved to
// their place:
//
//   v_mov v1, 5;  s_mov s4, 2;  s_or exec, s2    =>    s_mov s4, 2;  s_or exec, s2;  v_mov v1, 5
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineInstr;

bool has_name(const MachineInstr& instruction, std::initializer_list<llvm::StringRef> starts) {
  return llvm::any_of(starts, [&](llvm::StringRef start) { return name_of(instruction).starts_with(start); });
}

// One that is a terminator ends a block of its own, and rightly comes last.
bool restores_lanes(const MachineInstr& instruction) {
  const llvm::MCRegister exec = register_named(*instruction.getMF(), "EXEC_LO");
  return has_name(instruction, {"S_OR_B", "S_OR_SAVEEXEC_B"}) && !instruction.isTerminator() &&
         instruction.getOperand(1).isReg() &&
         instruction.modifiesRegister(exec, instruction.getMF()->getSubtarget().getRegisterInfo());
}

bool depends_on_lanes(const MachineInstr& instruction) {
  if (!instruction.isCopy() && !instruction.isKill())
    return has_name(instruction, {"V_MOV_", "AV_MOV_", "V_ACCVGPR_", "SI_SPILL_V", "SI_SPILL_A"});
  const llvm::StringRef result =
      instruction.getMF()->getSubtarget().getRegisterInfo()->getName(instruction.getOperand(0).getReg());
  return result.starts_with("VGPR") || result.starts_with("AGPR");
}

void restore_lanes_first(llvm::MachineFunction& function) {
  for (llvm::MachineBasicBlock& block : function) {
    llvm::SmallVector<MachineInstr*> early;
    for (MachineInstr& instruction : block) {
      if (restores_lanes(instruction)) {
        const auto place = std::next(llvm::MachineBasicBlock::iterator(instruction));
        for (MachineInstr* each : early) block.splice(place, &block, each);
        break;
      }
      if (depends_on_lanes(instruction)) {
        early.push_back(&instruction);
      } else if (!instruction.isMetaInstruction() &&
                 !has_name(instruction, {"COPY", "S_MOV_", "SI_SPILL_", "SI_RESTORE_"})) {
        break;
      }
    }
  }
}

}  // namespace

llvm::Pass* create_early_spill_pass(const Gpu& /*gpu*/) {
  return new PassOf<restore_lanes_first>("Switch lanes on before spilling");
}

}  // namespace transom::jit::workarounds
