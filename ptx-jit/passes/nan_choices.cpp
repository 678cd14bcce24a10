// A maximum gives the number beside a quiet NaN, so one instruction can give a NaN NVIDIA's bits. Of two
// NaNs, some of AMD's manuals say that it gives the first, and some the second. With three operands, either
// will do:
//
//   V_CNDMASK_B32 0x7fffffff, x, (V_CMP_O_F32 x, x)    =>    V_MAX3_F32 0x7fffffff, x, 0x7fffffff
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/passes/passes.h"
#include "ptx-jit/passes/quiet_values.h"

namespace transom::jit::passes {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;

// Each operand follows its modifiers.
constexpr unsigned kFirst = 2, kSecond = 4, kCondition = 5;

bool is_canonical_nan(const MachineOperand& operand, const llvm::MachineRegisterInfo& registers) {
  const MachineInstr* source = source_of(operand, registers);
  const MachineOperand& constant =
      source != nullptr && source->isMoveImmediate() ? source->getOperand(1) : operand;
  return constant.isImm() && constant.getImm() == 0x7fff'ffff;
}

// LLVM tests a half that was widened, and not the result.
bool says_is_number(const MachineInstr& test, const MachineOperand& value,
                    const llvm::MachineRegisterInfo& registers) {
  const MachineInstr* source = source_of(value, registers);
  const bool is_widened = source != nullptr && name_of(*source).starts_with("V_CVT_F32_F16_") &&
                          name_of(*source).ends_with("_e64") && name_of(test).starts_with("V_CMP_O_F16_") &&
                          name_of(test).ends_with("_e64");
  const MachineOperand& tested = is_widened ? source->getOperand(kFirst) : value;
  return (is_widened || name_of(test) == "V_CMP_O_F32_e64") &&
         test.getOperand(kFirst).isIdenticalTo(tested) && test.getOperand(kSecond).isIdenticalTo(tested);
}

bool mends_nan(const MachineInstr& choice, const llvm::MachineRegisterInfo& registers) {
  if (name_of(choice) != "V_CNDMASK_B32_e64" || choice.getOperand(kFirst - 1).getImm() != 0 ||
      !is_canonical_nan(choice.getOperand(kFirst), registers))
    return false;
  const MachineOperand& value = choice.getOperand(kSecond);
  const MachineInstr* test = source_of(choice.getOperand(kCondition), registers);
  return test != nullptr && says_is_number(*test, value, registers) && is_quiet(value, registers);
}

void shorten_nan_choices(llvm::MachineFunction& function) {
  for (MachineInstr* choice : instructions_of(function)) {
    if (!mends_nan(*choice, function.getRegInfo())) continue;
    const llvm::MachineInstrBuilder maximum =
        insert_before(*choice, "V_MAX3_F32_e64").add(choice->getOperand(0));
    for (const unsigned index : {kFirst, kSecond, kFirst})
      maximum.add(choice->getOperand(index - 1)).add(choice->getOperand(index));
    maximum.addImm(0).addImm(0).setMIFlag(MachineInstr::NoFPExcept)->clearKillInfo();
    choice->eraseFromParent();
  }
}

}  // namespace

llvm::Pass* create_nan_choice_pass(const Gpu& /*gpu*/) {
  return new PassOf<shorten_nan_choices>("Mend a NaN in one instruction");
}

}  // namespace transom::jit::passes
