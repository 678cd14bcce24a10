// An array in registers may have an element that is never written, which an access at a varying index still
// reads. If that lane comes from a scalar register, LLVM drops its definition but keeps the read, and then
// the machine scheduler never ends. So the read is marked as what it is:
//
//   %v = REG_SEQUENCE %a, sub0, undef %b, sub1
//   V_CNDMASK %x, %v.sub1                         =>   V_CNDMASK %x, undef %v.sub1
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetRegisterInfo.h>

#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

class UndefinedLanePass : public llvm::MachineFunctionPass {
 public:
  UndefinedLanePass() : MachineFunctionPass(identity) {}

  llvm::StringRef getPassName() const override { return "Mark reads of undefined lanes"; }

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    for (llvm::MachineBasicBlock& block : function) {
      for (const llvm::MachineInstr& instruction : block) {
        if (instruction.isRegSequence()) mark_reads(instruction, function.getRegInfo());
      }
    }
    return true;
  }

 private:
  static inline char identity = 0;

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
};

}  // namespace

llvm::Pass* create_undefined_lane_pass(const Gpu& /*gpu*/) { return new UndefinedLanePass; }

}  // namespace transom::jit::workarounds
