// Before a branch on VCC, LLVM drops a mask by EXEC that changes nothing, though a choice may still read the
// flag that it sets (llvm-project#215829). A write to VCC that is no instruction hides the mask from it:
//
//   s_and_b64 vcc, vcc, exec;  s_cselect_b32;  s_cbranch_vccnz   =>   ...;  kill vcc;  s_cbranch_vccnz
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

void keep_flags(llvm::MachineFunction& function) {
  const llvm::TargetRegisterInfo* registers = function.getSubtarget().getRegisterInfo();
  for (llvm::MachineInstr* branch : instructions_of(function)) {
    if (!name_of(*branch).starts_with("S_CBRANCH_VCC")) continue;
    const llvm::Register vcc = branch->getOperand(1).getReg();
    const auto earlier =
        llvm::make_range(std::next(branch->getReverseIterator()), branch->getParent()->instr_rend());
    const auto mask = llvm::find_if(
        earlier, [&](const llvm::MachineInstr& each) { return each.modifiesRegister(vcc, registers); });
    const auto is_live = [](const llvm::MachineOperand& operand) {
      return operand.isDef() && !operand.isDead();
    };
    if (mask != earlier.end() && name_of(*mask).starts_with("S_AND") &&
        llvm::any_of(mask->implicit_operands(), is_live))
      insert_before(*branch->getParent()->getFirstTerminator(), "KILL").addDef(vcc).addReg(vcc);
  }
}

}  // namespace

llvm::Pass* create_branch_flag_pass(const Gpu& /*gpu*/) {
  return new PassOf<keep_flags>("Keep the flag of a mask before a branch");
}

}  // namespace transom::jit::workarounds
