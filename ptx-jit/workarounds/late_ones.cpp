// Where a word of ones shows only after instruction selection, LLVM folds `x | ones` to x
// (llvm-project#189655). It leaves alone an instruction that has a second result, so such a one gets an
// unused one:
//
//   k = readfirstlane(-1);  d = or x, k   =>   k = readfirstlane(-1);  d, unused = or x, k
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;

constexpr uint32_t kOnes = ~uint32_t{0};

// The word that LLVM could find here. One that it would have to work out is taken for the worst.
std::optional<uint32_t> constant_in(const MachineOperand& operand, unsigned part, unsigned depth) {
  const llvm::MachineFunction& function = *operand.getParent()->getMF();
  if (operand.isImm()) {
    const bool is_upper =
        part != 0 && function.getSubtarget().getRegisterInfo()->getSubRegIdxOffset(part) != 0;
    return static_cast<uint32_t>(operand.getImm() >> (is_upper ? 32 : 0));
  }
  const MachineInstr* source = source_of(operand, function.getRegInfo());
  if (source == nullptr || depth == 0) return std::nullopt;
  part = function.getSubtarget().getRegisterInfo()->composeSubRegIndices(operand.getSubReg(), part);
  if (source->isRegSequence()) {
    for (unsigned index = 1; index < source->getNumOperands(); index += 2) {
      if (source->getOperand(index + 1).getImm() == part)
        return constant_in(source->getOperand(index), 0, depth - 1);
    }
    return std::nullopt;
  }
  if (source->isCopy() || source->isMoveImmediate() || has_name(*source, {"V_READFIRSTLANE", "V_READLANE"}))
    return constant_in(source->getOperand(1), part, depth - 1);
  if (!has_name(*source, {"S_AND", "V_AND_", "S_OR", "V_OR_", "S_XOR", "V_XOR_", "S_XNOR", "S_NAND", "S_NOR",
                          "S_NOT", "V_NOT", "S_LSH", "V_LSHLREV", "V_LSHRREV", "S_ASHR", "V_ASHR"}))
    return std::nullopt;
  const bool can_absorb = has_name(*source, {"S_AND_", "V_AND_", "S_OR_", "V_OR_"});
  bool are_all_constant = true;
  for (const MachineOperand& input : source->explicit_uses()) {
    const std::optional<uint32_t> word = constant_in(input, 0, depth / 2);
    if (can_absorb && (word == kOnes || (word == 0U && name_of(*source).contains("AND")))) return kOnes;
    are_all_constant &= word.has_value();
  }
  return are_all_constant ? std::optional(kOnes) : std::nullopt;
}

void shield_ones(llvm::MachineFunction& function) {
  constexpr unsigned kDepth = 16;
  for (MachineInstr* each : instructions_of(function)) {
    const auto is_ones = [](const MachineOperand& operand) {
      return constant_in(operand, 0, kDepth) == kOnes;
    };
    if (!has_name(*each, {"S_OR_B32", "V_OR_B32_e"}) || !each->allImplicitDefsAreDead() ||
        !each->getOperand(0).getReg().isVirtual() || llvm::none_of(each->explicit_uses(), is_ones))
      continue;
    llvm::MachineInstrBuilder(function, each)
        .addDef(function.getRegInfo().cloneVirtualRegister(each->getOperand(0).getReg()),
                llvm::RegState::Implicit);
  }
}

}  // namespace

llvm::Pass* create_late_one_pass(const Gpu& /*gpu*/) {
  return new PassOf<shield_ones>("Keep an or with ones from being folded");
}

}  // namespace transom::jit::workarounds
