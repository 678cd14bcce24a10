// LLVM sinks a load into a later block unless something that may store follows it, and takes neither a fence
// nor a barrier for that. An empty statement is added in machine code, so that uniform loads may still be
// scalar:
//
//   x = load p; ATOMIC_FENCE release   =>   x = load p; INLINEASM "" [maystore]; ATOMIC_FENCE release
#include <llvm/IR/InlineAsm.h>

#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

void keep_loads_before_fences(llvm::MachineFunction& function) {
  using llvm::InlineAsm;
  for (llvm::MachineInstr* fence : instructions_of(function)) {
    if (name_of(*fence) != "ATOMIC_FENCE" ||
        !llvm::isReleaseOrStronger(static_cast<llvm::AtomicOrdering>(fence->getOperand(0).getImm())))
      continue;
    insert_before(*fence, "INLINEASM")
        .addExternalSymbol("")
        .addImm(InlineAsm::Extra_HasSideEffects | InlineAsm::Extra_MayLoad | InlineAsm::Extra_MayStore);
  }
}

}  // namespace

llvm::Pass* create_fenced_load_pass(const Gpu& /*gpu*/) {
  return new PassOf<keep_loads_before_fences>("Keep loads before fences");
}

}  // namespace transom::jit::workarounds
