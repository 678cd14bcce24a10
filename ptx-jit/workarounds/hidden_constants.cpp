// Hides the constants that the back end would fold to other bits than the instruction gives:
//
//   amdgcn.rcp(3.0)   =>   amdgcn.rcp(hidden(3.0))
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "ptx-jit/ir/hidden.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

// The back end would fold it exactly, and so differ from the same kernel with a variable operand.
void hide_constant_operand(llvm::CallInst& approximation) {
  approximation.removeFnAttr(llvm::Attribute::StrictFP);
  auto* operand = llvm::dyn_cast<llvm::Constant>(approximation.getArgOperand(0));
  llvm::IRBuilder<> builder(&approximation);
  if (operand != nullptr) approximation.setArgOperand(0, ir::hidden(builder, operand));
}

}  // namespace

void hide_constants(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (is_approximation(instruction)) hide_constant_operand(llvm::cast<llvm::CallInst>(instruction));
  }
}

}  // namespace transom::jit::workarounds
