// An array in registers may have an element that is never written, which an access at a varying index still
// reads. If that lane comes from a scalar register, LLVM drops its definition but keeps the read, and then
// the machine scheduler never ends. So the read is marked as what it is:
//
//   %v = REG_SEQUENCE %a, sub0, undef %b, sub1
//   V_CNDMASK %x, %v.sub1                         =>   V_CNDMASK %x, undef %v.sub1
//
// A relative move names the array twice, by its first lane and as a whole. If that lane is undefined, LLVM
// renames only the whole, and then refuses its own code. So there the lane gets a value.
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>

#include "ptx-jit/ir/opcodes.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

class UndefinedLanePass : public llvm::MachineFunctionPass {
 public:
  UndefinedLanePass() : MachineFunctionPass(identity) {}

  llvm::StringRef getPassName() const override { return "Mark reads of undefined lanes"; }

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    for (llvm::MachineBasicBlock& block : function) {
      for (const llvm::MachineInstr& instruction : block) {
        if (instruction.isRegSequence()) mark_reads(instruction, function.getRegInfo());
      }
    }
    for (llvm::MachineBasicBlock& block : function) {
      for (llvm::MachineInstr& instruction : block) define_base_lane(instruction, function.getRegInfo());
    }
    return true;
  }

 private:
  static inline char identity = 0;

  void define_base_lane(llvm::MachineInstr& move, llvm::MachineRegisterInfo& registers) {
    llvm::MachineBasicBlock& block = *move.getParent();
    const llvm::TargetInstrInfo& instructions = *block.getParent()->getSubtarget().getInstrInfo();
    if (move.getNumOperands() < 2 || !move.getOperand(1).isReg() || !move.getOperand(1).isUndef() ||
        !instructions.getName(move.getOpcode()).starts_with("V_MOVRELS_B32"))
      return;
    const llvm::Register array = move.getOperand(1).getReg();
    const llvm::Register zero = registers.cloneVirtualRegister(move.getOperand(0).getReg());
    const llvm::Register whole = registers.cloneVirtualRegister(array);
    BuildMI(block, move, move.getDebugLoc(), opcodes_.named(block, "V_MOV_B32_e32"), zero).addImm(0);
    BuildMI(block, move, move.getDebugLoc(), instructions.get(llvm::TargetOpcode::INSERT_SUBREG), whole)
        .addReg(array, llvm::getUndefRegState(llvm::none_of(move.implicit_operands(),
                                                            [&](const llvm::MachineOperand& each) {
                                                              return each.getReg() == array &&
                                                                     !each.isUndef();
                                                            })))
        .addReg(zero)
        .addImm(move.getOperand(1).getSubReg());
    for (llvm::MachineOperand& operand : move.all_uses()) {
      if (operand.getReg() != array) continue;
      operand.setReg(whole);
      operand.setIsUndef(false);
    }
  }

  static void mark_reads(const llvm::MachineInstr& sequence, llvm::MachineRegisterInfo& registers) {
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

  Opcodes opcodes_;
};

}  // namespace

llvm::Pass* create_undefined_lane_pass(const Gpu& /*gpu*/) { return new UndefinedLanePass; }

}  // namespace transom::jit::workarounds
