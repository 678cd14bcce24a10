// gfx12 must wait between a scalar write to VCC and a read of it. Where that path joins one on which a vector
// instruction wrote VCC, LLVM forgets the wait. So no such write is left pending when its block ends:
//
//   s_or_b32 vcc_lo, s0, s1            s_or_b32 vcc_lo, s0, s1
//                                 =>   s_wait_alu depctr_sa_sdst(0)
//   join:                              join:
//   s_and_saveexec_b32 s2, vcc_lo      s_and_saveexec_b32 s2, vcc_lo
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

// The block's last use of VCC, if that is a scalar write.
llvm::MachineInstr* unread_write(llvm::MachineBasicBlock& block) {
  const llvm::TargetRegisterInfo& registers = *block.getParent()->getSubtarget().getRegisterInfo();
  const auto is_vcc = [&](const llvm::MachineOperand& operand) {
    return operand.isReg() && llvm::StringRef(registers.getName(operand.getReg())).starts_with("VCC");
  };
  for (llvm::MachineInstr& instruction : llvm::reverse(block)) {
    const llvm::StringRef name = name_of(instruction);
    if (name.starts_with("S_") && llvm::any_of(instruction.defs(), is_vcc)) return &instruction;
    if (name.starts_with("S_CBRANCH_VCC") || llvm::any_of(instruction.explicit_operands(), is_vcc)) break;
  }
  return nullptr;
}

void wait_for_vcc(llvm::MachineFunction& function) {
  constexpr int64_t kScalarWritesDone = 0xfffe;
  for (llvm::MachineBasicBlock& block : function) {
    if (llvm::MachineInstr* write = unread_write(block)) {
      BuildMI(block, std::next(write->getIterator()), write->getDebugLoc(),
              opcode_named(function, "S_WAITCNT_DEPCTR"))
          .addImm(kScalarWritesDone);
    }
  }
}

}  // namespace

llvm::Pass* create_vcc_wait_pass(const Gpu& /*gpu*/) {
  return new PassOf<wait_for_vcc>("Wait for scalar writes to VCC");
}

}  // namespace transom::jit::workarounds
