// An MFMA can take the sums of the one before without waiting only if both are of one kind. LLVM assumes so
// of any two (llvm-project#218363), and gfx950 has two depths:
//
//   c = mfma_16x16x32(c);  c = mfma_16x16x16(c)   =>   ...;  s_nop 9;  c = mfma_16x16x16(c)
#include <llvm/ADT/StringExtras.h>

#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineInstr;

// As where sums overlap in part, for a product of eight passes. Shorter ones need fewer.
constexpr unsigned kWaitStates = 10;

// Without what only says where its registers are. Empty for any other instruction.
llvm::StringRef kind_of(const MachineInstr& instruction) {
  const llvm::StringRef name = name_of(instruction);
  return name.starts_with("V_MFMA") ? name.take_until(llvm::isLower) : "";
}

void separate_products(llvm::MachineFunction& function) {
  constexpr unsigned kSums = 3;
  const llvm::TargetRegisterInfo* registers = function.getSubtarget().getRegisterInfo();
  for (MachineInstr* product : instructions_of(function)) {
    if (kind_of(*product).empty() || !product->getOperand(kSums).isReg()) continue;
    const auto makes_sums = [&](const MachineInstr& earlier) {
      return !kind_of(earlier).empty() && kind_of(earlier) != kind_of(*product) &&
             earlier.modifiesRegister(product->getOperand(kSums).getReg(), registers);
    };
    if (may_follow(*product, kWaitStates, least_wait_states, makes_sums))
      insert_before(*product, "S_NOP").addImm(kWaitStates - 1);
  }
}

}  // namespace

llvm::Pass* create_mixed_product_pass(const Gpu& /*gpu*/) {
  return new PassOf<separate_products>("Wait between MFMAs of two kinds");
}

}  // namespace transom::jit::workarounds
