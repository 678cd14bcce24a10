// On gfx942 and gfx950, a wide store still reads its data as the next instruction runs. LLVM waits for that
// unless a buffer's offset is in a scalar register (llvm-project#197267), as it is for spilled shared memory:
//
//   buffer_store_dwordx4 v[0:3], ..., s4;  v1 = ...   =>   buffer_store_dwordx4 ...;  s_nop 0;  v1 = ...
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineInstr;

void wait_for_wide_stores(llvm::MachineFunction& function) {
  const llvm::TargetRegisterInfo* registers = function.getSubtarget().getRegisterInfo();
  for (MachineInstr* writer : instructions_of(function)) {
    const auto reads_result = [&](const MachineInstr& store) {
      return has_name(store, {"BUFFER_STORE_DWORDX3", "BUFFER_STORE_DWORDX4"}) &&
             writer->modifiesRegister(store.getOperand(0).getReg(), registers);
    };
    if (has_name(*writer, {"V_"}) && may_follow(*writer, 1, least_wait_states, reads_result))
      insert_before(*writer, "S_NOP").addImm(0);
  }
}

}  // namespace

llvm::Pass* create_wide_store_pass(const Gpu& /*gpu*/) {
  return new PassOf<wait_for_wide_stores>("Wait before overwriting the data of a wide store");
}

}  // namespace transom::jit::workarounds
