// On an Instinct, a 64-bit shift goes wrong if its count is in the last register that the wave has. LLVM
// knows so only of gfx90a (llvm-project#183839). For such a shift, the last pair changes places with another:
//
//   v[0:1] <<= v7   =>   v_swap_b32 v3, v7;  v[0:1] <<= v3;  v_swap_b32 v3, v7
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"
#include "support/text.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineInstr;

constexpr unsigned kGranule = 8;
constexpr unsigned kVectorRegisters = 256;

llvm::MCRegister single(const MachineInstr& user, unsigned number) {
  return register_named(*user.getMF(), text("VGPR{}", number));
}

llvm::MCRegister pair(const MachineInstr& user, unsigned first) {
  return register_named(*user.getMF(), text("VGPR{}_VGPR{}", first, first + 1));
}

const llvm::TargetRegisterInfo* registers_of(const MachineInstr& user) {
  return user.getMF()->getSubtarget().getRegisterInfo();
}

bool touches(const MachineInstr& user, llvm::MCRegister reg) {
  return user.readsRegister(reg, registers_of(user)) || user.modifiesRegister(reg, registers_of(user));
}

// The number of the count's register, if that may be the last. A caller or a callee may have more.
std::optional<unsigned> late_count(const MachineInstr& shift) {
  const llvm::MachineOperand& count = shift.getOperand(1);
  if (!count.isReg()) return std::nullopt;
  llvm::StringRef name = registers_of(shift)->getName(count.getReg());
  unsigned number = 0;
  if (!name.consume_front("VGPR") || name.getAsInteger(10, number) || (number + 1) % kGranule != 0)
    return std::nullopt;
  const bool has_next =
      number + 1 < kVectorRegisters &&
      shift.getMF()->getRegInfo().isPhysRegUsed(single(shift, number + 1), /*SkipRegMaskTest=*/true);
  return has_next ? std::nullopt : std::optional(number);
}

// Pairs start at even numbers, and a shift has only two besides the last.
void exchange_pairs(MachineInstr& shift, unsigned last_pair) {
  unsigned spare = 0;
  while (touches(shift, pair(shift, spare))) spare += 2;
  for (const unsigned half : {0, 1}) {
    const llvm::MCRegister own = single(shift, last_pair + half), other = single(shift, spare + half);
    if (!touches(shift, own)) continue;
    for (const auto place : {shift.getIterator(), std::next(shift.getIterator())}) {
      BuildMI(*shift.getParent(), place, shift.getDebugLoc(), opcode_named(*shift.getMF(), "V_SWAP_B32"),
              other)
          .addDef(own)
          .addUse(own, llvm::RegState::Undef)
          .addUse(other, llvm::RegState::Undef);
    }
  }
  for (llvm::MachineOperand& operand : shift.explicit_operands()) {
    if (!operand.isReg()) continue;
    if (operand.getReg() == pair(shift, last_pair)) operand.setReg(pair(shift, spare));
    if (operand.getReg() == single(shift, last_pair + 1)) operand.setReg(single(shift, spare + 1));
  }
}

void move_late_counts(llvm::MachineFunction& function) {
  for (MachineInstr* shift : instructions_of(function)) {
    if (!has_name(*shift, {"V_LSHLREV_B64", "V_LSHRREV_B64", "V_ASHRREV_I64"})) continue;
    if (const auto count = late_count(*shift)) exchange_pairs(*shift, *count - 1);
  }
}

}  // namespace

llvm::Pass* create_last_register_pass(const Gpu& /*gpu*/) {
  return new PassOf<move_late_counts>("Keep the counts of wide shifts from the last register");
}

}  // namespace transom::jit::workarounds
