// LLVM turns a signed shift of 16 bits into a choice of byte, which extends the sign to all 32
// (llvm-project#198491). It does so only for a count of 8, and the hardware ignores the bits above four:
//
//   v_ashrrev_i16 d, 8, a   =>   v_ashrrev_i16 d, 24, a
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

void disguise_counts(llvm::MachineFunction& function) {
  for (llvm::MachineInstr* shift : instructions_of(function)) {
    if (!name_of(*shift).starts_with("V_ASHRREV_I16_e")) continue;
    if (llvm::MachineOperand& count = shift->getOperand(1); count.isImm() && count.getImm() == 8)
      count.setImm(8 + 16);
  }
}

}  // namespace

llvm::Pass* create_short_shift_pass(const Gpu& /*gpu*/) {
  return new PassOf<disguise_counts>("Keep signed shifts of 16 bits");
}

}  // namespace transom::jit::workarounds
