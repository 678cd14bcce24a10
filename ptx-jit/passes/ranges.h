// Bounds on integers, and on addresses in shared memory.
#pragma once
#include <llvm/IR/ConstantRange.h>

#include "ptx-jit/ir/evolution.h"

namespace transom::jit::passes {

// Adds to scalar evolution what that does not know: logic, choices, and what lanes take from one another.
class Ranges {
 public:
  explicit Ranges(llvm::Function& function);

  llvm::ConstantRange of(llvm::Value* value);

 private:
  llvm::ConstantRange from_operands(llvm::Instruction& instruction);

  Evolution evolution_;
  llvm::DenseMap<const llvm::Value*, llvm::ConstantRange> known_;
};

}  // namespace transom::jit::passes
