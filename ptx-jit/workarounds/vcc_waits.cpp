// gfx12 must wait between a scalar write to VCC and a read of it. Where that path joins one on which a vector
// instruction wrote VCC, LLVM forgets the wait. So no such write is left pending when its block ends:
//
//   s_or_b32 vcc_lo, s0, s1            s_or_b32 vcc_lo, s0, s1
//                                 =>   s_wait_alu depctr_sa_sdst(0)
//   join:                              join:
//   s_and_saveexec_b32 s2, vcc_lo      s_and_saveexec_b32 s2, vcc_lo
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>

#include "ptx-jit/ir/opcodes.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

class VccWaitPass : public llvm::MachineFunctionPass {
 public:
  VccWaitPass() : MachineFunctionPass(identity) {}

  llvm::StringRef getPassName() const override { return "Wait for scalar writes to VCC"; }

  bool runOnMachineFunction(llvm::MachineFunction& function) override {
    constexpr int64_t kScalarWritesDone = 0xfffe;
    for (llvm::MachineBasicBlock& block : function) {
      if (llvm::MachineInstr* write = unread_write(block, function.getSubtarget())) {
        BuildMI(block, std::next(write->getIterator()), write->getDebugLoc(),
                opcodes_.named(block, "S_WAITCNT_DEPCTR"))
            .addImm(kScalarWritesDone);
      }
    }
    return true;
  }

 private:
  static inline char identity = 0;

  // The block's last use of VCC, if that is a scalar write.
  static llvm::MachineInstr* unread_write(llvm::MachineBasicBlock& block,
                                          const llvm::TargetSubtargetInfo& target) {
    const auto is_vcc = [&](const llvm::MachineOperand& operand) {
      return operand.isReg() &&
             llvm::StringRef(target.getRegisterInfo()->getName(operand.getReg())).starts_with("VCC");
    };
    for (llvm::MachineInstr& instruction : llvm::reverse(block)) {
      const llvm::StringRef name = target.getInstrInfo()->getName(instruction.getOpcode());
      if (name.starts_with("S_") && llvm::any_of(instruction.defs(), is_vcc)) return &instruction;
      if (name.starts_with("S_CBRANCH_VCC") || llvm::any_of(instruction.explicit_operands(), is_vcc)) break;
    }
    return nullptr;
  }

  Opcodes opcodes_;
};

}  // namespace

llvm::Pass* create_vcc_wait_pass(const Gpu& /*gpu*/) { return new VccWaitPass; }

}  // namespace transom::jit::workarounds
