// Back edges that end at one header become loops within one another, and LLVM then loses the header's
// predicates for the lanes that leave the inner loop early. So a loop gets one latch, which cannot be
// removed:
//
//   head: if (a) goto head;          head: if (a) goto latch;
//         if (b) goto head;     =>         if (b) goto latch; else goto end;
//                                    latch: sideeffect(); goto head;
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {

bool has_irreducible_loop(llvm::Function& function) {
  if (function.isDeclaration()) return false;
  llvm::CycleInfo cycles;
  cycles.compute(function);
  return llvm::any_of(function, [&](const llvm::BasicBlock& block) {
    const llvm::Cycle* cycle = cycles.getCycle(&block);
    return cycle != nullptr && !cycle->isReducible();
  });
}

void keep_single_latches(llvm::Function& function) {
  llvm::CycleInfo cycles;
  cycles.compute(function);
  std::vector<std::pair<llvm::BasicBlock*, llvm::SmallSetVector<llvm::BasicBlock*, 2>>> loops;
  for (llvm::BasicBlock& header : function) {
    const llvm::Cycle* cycle = cycles.getCycle(&header);
    if (cycle == nullptr || cycle->getHeader() != &header) continue;
    auto& latches = loops.emplace_back(&header, llvm::SmallSetVector<llvm::BasicBlock*, 2>()).second;
    for (llvm::BasicBlock* source : llvm::predecessors(&header)) {
      if (cycle->contains(source)) latches.insert(source);
    }
  }
  for (auto& [header, latches] : loops) {
    llvm::BasicBlock* latch =
        latches.size() == 1 ? latches[0] : llvm::SplitBlockPredecessors(header, latches.getArrayRef(), "");
    if (latch->getSingleSuccessor() != nullptr && latch->hasNPredecessorsOrMore(2))
      llvm::IRBuilder<>(latch->getTerminator()).CreateIntrinsic(llvm::Intrinsic::sideeffect, {});
  }
}

}  // namespace transom::jit::workarounds
