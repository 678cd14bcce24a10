// An instruction can extend the sign of a part of an integer operand, but not of a float's. LLVM merges the
// two anyway, and the sign is lost. It does not look through a copy:
//
//   b = V_BFE_I32 a, 0, 8;  V_MUL_F16 x, b   =>   b = V_BFE_I32 a, 0, 8;  c = COPY b;  V_MUL_F16 x, c
#include <llvm/ADT/StringExtras.h>

#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

// The last type in a name is that of the operands.
bool takes_floats(const llvm::MachineInstr& instruction) {
  const llvm::StringRef name = name_of(instruction).take_until(llvm::isLower);
  return name.starts_with("V_") && (name.ends_with("F16_") || name.ends_with("F32_"));
}

bool is_extended(const llvm::MachineOperand& operand, const llvm::MachineRegisterInfo& registers) {
  const llvm::MachineInstr* source = source_of(operand, registers);
  return source != nullptr && has_name(*source, {"V_BFE_I32", "V_ASHRREV_I"});
}

void copy_extended_operands(llvm::MachineFunction& function) {
  llvm::MachineRegisterInfo& registers = function.getRegInfo();
  for (llvm::MachineInstr* user : instructions_of(function)) {
    if (!takes_floats(*user)) continue;
    for (llvm::MachineOperand& operand : user->explicit_uses()) {
      if (!is_extended(operand, registers)) continue;
      const llvm::Register copy = registers.cloneVirtualRegister(operand.getReg());
      insert_before(*user, "COPY").addDef(copy).addReg(operand.getReg());
      operand.setReg(copy);
    }
  }
}

}  // namespace

llvm::Pass* create_extended_float_pass(const Gpu& /*gpu*/) {
  return new PassOf<copy_extended_operands>("Keep the extension of a float's sign");
}

}  // namespace transom::jit::workarounds
