#include "ptx-jit/passes/quiet_values.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/SetVector.h>

#include "ptx-jit/ir/machine_code.h"

namespace transom::jit::passes {
namespace {

using llvm::MachineInstr;

bool is_arithmetic(const MachineInstr& instruction) {
  return has_name(
      instruction,
      {"V_ADD_F32_e",  "V_SUB_F32_e",  "V_MUL_F32_e",   "V_FMA_F32_e",  "V_FMAC_F32_e", "V_FMA_MIX_F32",
       "V_MIN_F32_e",  "V_MAX_F32_e",  "V_MIN3_F32_e",  "V_MAX3_F32_e", "V_PK_ADD_F32", "V_PK_MUL_F32",
       "V_PK_FMA_F32", "V_FMAAK_F32",  "V_FMAMK_F32",   "V_EXP_F32_e",  "V_LOG_F32_e",  "V_RCP_F32_e",
       "V_RSQ_F32_e",  "V_SQRT_F32_e", "V_CVT_F32_F16_"});
}

// The operands of which its result is a copy, in this lane or another. Empty if it is anything else.
llvm::SmallVector<unsigned> copied_operands(const MachineInstr& instruction) {
  const llvm::StringRef name = name_of(instruction);
  llvm::SmallVector<unsigned> copied;
  for (unsigned index = 1; instruction.isPHI() && index < instruction.getNumOperands(); index += 2)
    copied.push_back(index);
  if (instruction.isCopy() || name == "S_MOV_B32" || name == "V_MOV_B32_e32" || name == "DS_SWIZZLE_B32" ||
      name == "V_READLANE_B32")
    return {1};
  if (name == "DS_BPERMUTE_B32") return {2};
  if (name == "V_MOV_B32_dpp") return {1, 2};
  if (name == "V_CNDMASK_B32_e64") return {2, 4};
  return copied;
}

}  // namespace

bool is_quiet(const llvm::MachineOperand& value, const llvm::MachineRegisterInfo& registers) {
  constexpr size_t kMaxSteps = 64;
  llvm::SetVector<const llvm::MachineOperand*> reached;
  reached.insert(&value);
  for (size_t next = 0; next < reached.size(); ++next) {
    const llvm::MachineOperand& operand = *reached[next];
    if (operand.isImm()) {
      const llvm::APFloat number(std::bit_cast<float>(static_cast<uint32_t>(operand.getImm())));
      if (number.isNaN() || number.isDenormal()) return false;
      continue;
    }
    const MachineInstr* source = source_of(operand, registers);
    if (next == kMaxSteps || source == nullptr) return false;
    if (source->isImplicitDef() || is_arithmetic(*source)) continue;
    const auto copied = copied_operands(*source);
    if (copied.empty()) return false;
    for (const unsigned index : copied) reached.insert(&source->getOperand(index));
  }
  return true;
}

}  // namespace transom::jit::passes
