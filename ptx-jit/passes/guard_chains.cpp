// For each loop, scalar evolution gathers every condition that leads to it, back to the first block that has
// two predecessors. In a row of loops that takes time with the fourth power of their number. So some
// preheaders get a second edge, which the next simplification of control flow removes.
//
//   br label %preheader          br i1 true, label %preheader, label %preheader
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {

void cut_guard_chains(llvm::Function& function) {
  constexpr size_t kLongestChain = 16;
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo info(dominators);
  const auto loops = info.getLoopsInPreorder();
  for (size_t index = kLongestChain; index < loops.size(); index += kLongestChain) {
    llvm::BasicBlock* outside = loops[index]->getLoopPredecessor();
    if (outside == nullptr) continue;
    llvm::BasicBlock* before = llvm::SplitBlockPredecessors(loops[index]->getHeader(), outside, "");
    llvm::BasicBlock* after = before->splitBasicBlock(before->getTerminator());
    before->getTerminator()->eraseFromParent();
    llvm::IRBuilder<> builder(before);
    builder.CreateCondBr(builder.getTrue(), after, after);
  }
}

}  // namespace transom::jit::passes
