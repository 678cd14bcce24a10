// LLVM selects a product that is narrowed to a half as one with +0 added, which loses the sign of a zero
// (llvm-project#214544). Only that pattern has its zero in place this early:
//
//   v_fma_mixlo_f16 d, a, b, 0   =>   v_fma_mixlo_f16 d, a, b, neg(0)
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

void add_negative_zeros(llvm::MachineFunction& function) {
  constexpr unsigned kModifiers = 5, kAddend = 6;
  constexpr int64_t kNegate = 1;
  for (llvm::MachineInstr* product : instructions_of(function)) {
    if (has_name(*product, {"V_FMA_MIXLO_F16", "V_FMA_MIXHI_F16"}) && product->getOperand(kAddend).isImm())
      product->getOperand(kModifiers).setImm(product->getOperand(kModifiers).getImm() | kNegate);
  }
}

}  // namespace

llvm::Pass* create_narrowed_product_pass(const Gpu& /*gpu*/) {
  return new PassOf<add_negative_zeros>("Keep a narrowed product's sign");
}

}  // namespace transom::jit::workarounds
