// An array in registers may have an element that is never written, which an access at a varying index still
// reads. If that lane comes from a scalar register, LLVM drops its definition but keeps the read, and then
// the machine scheduler never ends. So the read is marked as what it is:
//
//   %v = REG_SEQUENCE %a, sub0, undef %b, sub1
//   V_CNDMASK %x, %v.sub1                         =>   V_CNDMASK %x, undef %v.sub1
//
// A relative move names the array twice, by its first lane and as a whole. If that lane is undefined, LLVM
// renames only the whole, and then refuses its own code. So there the lane gets a value.
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

void define_base_lane(llvm::MachineInstr& move, llvm::MachineRegisterInfo& registers) {
  llvm::MachineBasicBlock& block = *move.getParent();
  const llvm::TargetInstrInfo& instructions = *block.getParent()->getSubtarget().getInstrInfo();
  if (move.getNumOperands() < 2 || !move.getOperand(1).isReg() || !move.getOperand(1).isUndef() ||
      !name_of(move).starts_with("V_MOVRELS_B32"))
    return;
  const llvm::Register array = move.getOperand(1).getReg();
  const llvm::Register zero = registers.cloneVirtualRegister(move.getOperand(0).getReg());
  const llvm::Register whole = registers.cloneVirtualRegister(array);
  BuildMI(block, move, move.getDebugLoc(), opcode_named(*block.getParent(), "V_MOV_B32_e32"), zero).addImm(0);
  BuildMI(block, move, move.getDebugLoc(), instructions.get(llvm::TargetOpcode::INSERT_SUBREG), whole)
      .addReg(array, llvm::getUndefRegState(llvm::none_of(move.implicit_operands(),
                                                          [&](const llvm::MachineOperand& each) {
                                                            return each.getReg() == array && !each.isUndef();
                                                          })))
      .addReg(zero)
      .addImm(move.getOperand(1).getSubReg());
  for (llvm::MachineOperand& operand : move.all_uses()) {
    if (operand.getReg() != array) continue;
    operand.setReg(whole);
    operand.setIsUndef(false);
  }
}

void mark_reads(const llvm::MachineInstr& sequence, llvm::MachineRegisterInfo& registers) {
  const auto lanes_of = [&](unsigned part) {
    return registers.getTargetRegisterInfo()->getSubRegIndexLaneMask(part);
  };
  llvm::LaneBitmask defined;
  for (unsigned input = 1; input < sequence.getNumOperands(); input += 2) {
    if (!sequence.getOperand(input).isUndef()) defined |= lanes_of(sequence.getOperand(input + 1).getImm());
  }
  for (llvm::MachineOperand& read : registers.use_nodbg_operands(sequence.getOperand(0).getReg())) {
    if (read.getSubReg() != 0 && (lanes_of(read.getSubReg()) & defined).none()) read.setIsUndef();
  }
}

void settle_undefined_lanes(llvm::MachineFunction& function) {
  const std::vector<llvm::MachineInstr*> all = instructions_of(function);
  for (const llvm::MachineInstr* instruction : all) {
    if (instruction->isRegSequence()) mark_reads(*instruction, function.getRegInfo());
  }
  for (llvm::MachineInstr* instruction : all) define_base_lane(*instruction, function.getRegInfo());
}

}  // namespace

llvm::Pass* create_undefined_lane_pass(const Gpu& /*gpu*/) {
  return new PassOf<settle_undefined_lanes>("Mark reads of undefined lanes");
}

}  // namespace transom::jit::workarounds
