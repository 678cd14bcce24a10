// A scalar addition takes a predicate as its carry if any bit of the lane mask is set. But logic on masks can
// set those of lanes that are not running, so they are cleared first:
//
//   s_cmp_lg_u64 m, 0;  s_addc_u32 ...    =>    m = s_and_b64 m, exec;  s_cmp_lg_u64 m, 0;  s_addc_u32 ...
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

bool is_made_by_logic(const llvm::MachineOperand& mask, const llvm::MachineRegisterInfo& registers) {
  const llvm::MachineInstr* source = source_of(mask, registers);
  if (source == nullptr) return false;
  if (source->isCopy()) return is_made_by_logic(source->getOperand(1), registers);
  return has_name(*source, {"S_XOR", "S_XNOR", "S_NOT", "S_OR", "S_NOR", "S_AND", "S_NAND"});
}

void clear_idle_lanes(llvm::MachineFunction& function) {
  constexpr unsigned kCarry = 4;
  llvm::MachineRegisterInfo& registers = function.getRegInfo();
  const bool is_wide = function.getSubtarget().checkFeatures("+wavefrontsize64");
  for (llvm::MachineInstr* sum : instructions_of(function)) {
    if (name_of(*sum) != "S_ADD_CO_PSEUDO" && name_of(*sum) != "S_SUB_CO_PSEUDO") continue;
    llvm::MachineOperand& carry = sum->getOperand(kCarry);
    if (!is_made_by_logic(carry, registers)) continue;
    const llvm::Register running = registers.cloneVirtualRegister(carry.getReg());
    insert_before(*sum, is_wide ? "S_AND_B64" : "S_AND_B32")
        .addDef(running)
        .addReg(carry.getReg())
        .addReg(register_named(function, is_wide ? "EXEC" : "EXEC_LO"));
    carry.setReg(running);
  }
}

}  // namespace

llvm::Pass* create_uniform_carry_pass(const Gpu& /*gpu*/) {
  return new PassOf<clear_idle_lanes>("Clear idle lanes in a uniform carry");
}

}  // namespace transom::jit::workarounds
