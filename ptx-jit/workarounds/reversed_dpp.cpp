// In an integer instruction whose operands are reversed, the hardware takes the second from another lane, and
// not the first (llvm-project#216835). A use that is no instruction keeps LLVM from merging the two:
//
//   b = v_mov_b32_dpp a;  v_sub_u32 a, b      =/=>      v_subrev_u32_dpp a, a
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

// Or may be, once LLVM has swapped its operands.
bool is_reversed(const llvm::MachineInstr& instruction) {
  const llvm::StringRef name = name_of(instruction);
  return (name.starts_with("V_SUB") || name.contains("REV_")) && !name.contains("_F32") &&
         !name.contains("_F16");
}

void keep_moves_apart(llvm::MachineFunction& function) {
  const llvm::MachineRegisterInfo& registers = function.getRegInfo();
  for (llvm::MachineInstr* user : instructions_of(function)) {
    if (!is_reversed(*user)) continue;
    for (const llvm::MachineOperand& operand : user->explicit_uses()) {
      const llvm::MachineInstr* source =
          operand.isReg() && operand.getReg().isVirtual() ? registers.getVRegDef(operand.getReg()) : nullptr;
      if (source != nullptr && name_of(*source) == "V_MOV_B32_dpp")
        insert_before(*user, "KILL").addReg(operand.getReg());
    }
  }
}

}  // namespace

llvm::Pass* create_reversed_dpp_pass(const Gpu& /*gpu*/) {
  return new PassOf<keep_moves_apart>("Keep DPP out of reversed instructions");
}

}  // namespace transom::jit::workarounds
