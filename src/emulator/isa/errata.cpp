#include "emulator/isa/errata.h"

namespace transom::emulator {

std::optional<std::string> erratum_of(const Syntax& syntax) {
  // llvm-project#183839
  if (syntax.model().has(kSoftwareWaitStates) &&
      syntax.is_any({"v_lshlrev_b64", "v_lshrrev_b64", "v_ashrrev_i64"})) {
    const Operand count = syntax.source(1);
    if (count.kind == Operand::kVector && count.reg + 1U == syntax.shape().vector_registers)
      return "precautions: a 64-bit shift has its count in the wave's last register";
  }
  // ROCm/rocMLIR#2459
  if (syntax.model().has(kUnsafeFloatPairs) && syntax.mnemonic() == "v_pk_fma_f32" &&
      syntax.list("op_sel") == 0b010)
    return "precautions: v_pk_fma_f32 may drop a product with the upper half of its second factor";
  return std::nullopt;
}

}  // namespace transom::emulator
