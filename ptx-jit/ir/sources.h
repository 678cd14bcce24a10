// Where a value may come from.
#pragma once
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instruction.h>

namespace transom::jit::inline ir {

// Whether it is a value that is sought, or comes from one by steps that are passed. Conditions are not
// followed. So that compile time stays linear, the answer is yes where there are too many ways to search.
inline bool may_come_from(const llvm::Value* value, llvm::function_ref<bool(const llvm::Value*)> is_sought,
                          llvm::function_ref<bool(const llvm::Instruction*)> is_passed) {
  constexpr size_t kMaxSteps = 64;
  llvm::SmallSetVector<const llvm::Value*, 8> reached;
  reached.insert(value);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (next == kMaxSteps || is_sought(reached[next])) return true;
    const auto* step = llvm::dyn_cast<llvm::Instruction>(reached[next]);
    if (step == nullptr || !is_passed(step)) continue;
    for (const llvm::Value* operand : step->operand_values()) {
      if (!operand->getType()->isIntOrIntVectorTy(1)) reached.insert(operand);
    }
  }
  return false;
}

}  // namespace transom::jit::inline ir
