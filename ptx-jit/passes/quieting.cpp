// AMD's minimum and maximum give a NaN if an operand is a signalling one, so LLVM first makes each operand
// quiet. No result of arithmetic needs that, but LLVM loses sight of those at a shuffle or a phi:
//
//   a = V_ADD_F32 ...;  b = V_MOV_B32_dpp a;  c = V_MAX_F32 b, b;  V_MAX_F32 a, c    =>    V_MAX_F32 a, b
#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/SetVector.h>

#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::MachineInstr;

bool is_arithmetic(llvm::StringRef name) {
  constexpr llvm::StringLiteral kNames[] = {"V_ADD_F32_e",  "V_SUB_F32_e",   "V_MUL_F32_e",  "V_FMA_F32_e",
                                            "V_FMAC_F32_e", "V_FMA_MIX_F32", "V_MIN_F32_e",  "V_MAX_F32_e",
                                            "V_MIN3_F32_e", "V_MAX3_F32_e",  "V_PK_ADD_F32", "V_PK_MUL_F32",
                                            "V_PK_FMA_F32"};
  return llvm::any_of(kNames, [&](llvm::StringRef each) { return name.starts_with(each); });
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

// Nor is it a subnormal that the mode would flush.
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
    if (next == kMaxSteps || !operand.isReg() || !operand.getReg().isVirtual()) return false;
    const MachineInstr* source = registers.getVRegDef(operand.getReg());
    if (source == nullptr || source->isImplicitDef() || is_arithmetic(name_of(*source))) continue;
    const auto copied = copied_operands(*source);
    if (copied.empty()) return false;
    for (const unsigned index : copied) reached.insert(&source->getOperand(index));
  }
  return true;
}

// The maximum of a register and itself, with no modifiers.
bool is_quieting(const MachineInstr& instruction) {
  return name_of(instruction) == "V_MAX_F32_e64" && instruction.getOperand(2).isReg() &&
         instruction.getOperand(2).isIdenticalTo(instruction.getOperand(4)) &&
         llvm::all_of(std::array{1, 3, 5, 6},
                      [&](int index) { return instruction.getOperand(index).getImm() == 0; });
}

void drop_quieting(llvm::MachineFunction& function) {
  llvm::MachineRegisterInfo& registers = function.getRegInfo();
  for (MachineInstr* instruction : instructions_of(function)) {
    if (!is_quieting(*instruction) || !is_quiet(instruction->getOperand(2), registers)) continue;
    const llvm::Register result = instruction->getOperand(0).getReg(),
                         value = instruction->getOperand(2).getReg();
    if (instruction->getOperand(2).getSubReg() != 0 ||
        registers.getRegClass(result) != registers.getRegClass(value))
      continue;
    instruction->eraseFromParent();
    registers.replaceRegWith(result, value);
    registers.clearKillFlags(value);
  }
}

}  // namespace

llvm::Pass* create_quieting_pass(const Gpu& /*gpu*/) {
  return new PassOf<drop_quieting>("Leave quiet NaNs alone");
}

}  // namespace transom::jit::passes
