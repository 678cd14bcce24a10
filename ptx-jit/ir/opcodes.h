// LLVM does not install the header with the target's opcodes, so our machine passes go by their names.
#pragma once
#include <llvm/ADT/StringMap.h>
#include <llvm/CodeGen/TargetInstrInfo.h>

namespace transom::jit::inline ir {

class Opcodes {
 public:
  const llvm::MCInstrDesc& named(const llvm::MachineBasicBlock& block, const std::string& name) {
    const llvm::TargetInstrInfo& instructions = *block.getParent()->getSubtarget().getInstrInfo();
    const auto [entry, is_new] = known_.try_emplace(name, 0);
    while (is_new && instructions.getName(entry->second) != name) {
      if (++entry->second == instructions.getNumOpcodes())
        llvm::reportFatalInternalError(llvm::Twine("LLVM has no instruction ") + name);
    }
    return instructions.get(entry->second);
  }

 private:
  llvm::StringMap<unsigned> known_;
};

}  // namespace transom::jit::inline ir
