// On gfx11, where both halves of a dual-issue pair read even registers in one position, or both odd ones, the
// hardware may not wait for one that is still being computed (llvm-project#220348). Such a pair is kept
// apart:
//
//   v2 = ...;  v_mul_f32 v8, v2, v5;  v_add_f32 v9, v4, v6      =/=>      v_dual_mul_f32 :: v_dual_add_f32
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineInstr;

// The hardware counts up to 15 outstanding results. Each may turn out to be a pair.
constexpr unsigned kWindow = 30;

bool is_vector_arithmetic(const MachineInstr& instruction) {
  return has_name(instruction, {"V_"}) || !rounded_operation(instruction).empty();
}

// In the first position, and in the second. Either may be empty.
std::array<llvm::Register, 2> vector_sources(const MachineInstr& instruction) {
  const llvm::TargetRegisterInfo& registers = *instruction.getMF()->getSubtarget().getRegisterInfo();
  std::array<llvm::Register, 2> sources;
  for (const llvm::MachineOperand& operand : instruction.explicit_uses()) {
    if (!operand.isReg() || operand.isTied() ||
        !llvm::StringRef(registers.getName(operand.getReg())).starts_with("VGPR"))
      continue;
    sources[operand.getOperandNo() == 1 ? 0 : 1] = operand.getReg();
  }
  return sources;
}

bool may_miss_interlock(const MachineInstr& first, const MachineInstr& second) {
  const llvm::TargetRegisterInfo& registers = *first.getMF()->getSubtarget().getRegisterInfo();
  const auto own = vector_sources(first), other = vector_sources(second);
  for (const auto [a, b] : llvm::zip(own, other)) {
    if (!a || !b || (registers.getEncodingValue(a) ^ registers.getEncodingValue(b)) % 2 != 0) continue;
    const auto writes_either = [&](const MachineInstr& earlier) {
      return is_vector_arithmetic(earlier) &&
             (earlier.modifiesRegister(a, &registers) || earlier.modifiesRegister(b, &registers));
    };
    if (may_follow(first, kWindow, is_vector_arithmetic, writes_either)) return true;
  }
  return false;
}

void keep_pairs_apart(llvm::MachineFunction& function) {
  const auto may_pair = [](const MachineInstr* each) {
    return each != nullptr && !each->isInsideBundle() && has_name(*each, {"V_"}) &&
           !name_of(*each).ends_with("_e64");
  };
  for (MachineInstr* second : instructions_of(function)) {
    const MachineInstr* first = second->getPrevNode();
    while (first != nullptr && first->isDebugInstr()) first = first->getPrevNode();
    if (!may_pair(first) || !may_pair(second) || !may_miss_interlock(*first, *second)) continue;
    // With its operands exchanged, it may be safe.
    const bool is_exchanged = second->isCommutable() && name_of(*second).contains("_F32_e32") &&
                              !name_of(*second).starts_with("V_CMP") &&
                              function.getSubtarget().getInstrInfo()->commuteInstruction(*second) != nullptr;
    if (!is_exchanged || may_miss_interlock(*first, *second)) insert_before(*second, "KILL");
  }
}

}  // namespace

llvm::Pass* create_dual_issue_pass(const Gpu& /*gpu*/) {
  return new PassOf<keep_pairs_apart>("Keep unsafe pairs from dual issue");
}

}  // namespace transom::jit::workarounds
