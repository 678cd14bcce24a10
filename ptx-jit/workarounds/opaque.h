// A wrong fold needs to see what an operand is made of. An opaque copy takes no instruction, and hides that.
#pragma once
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Function.h>

#include "ptx-jit/ir/target.h"

namespace transom::jit::workarounds {

using Uses = llvm::SetVector<llvm::Use*>;
// Adds those that must be hidden for the sake of this instruction.
using FoldRule = void (*)(llvm::Instruction&, Uses&);

void hide_operands(llvm::Function& function, const Target& target, llvm::ArrayRef<FoldRule> rules);

}  // namespace transom::jit::workarounds
