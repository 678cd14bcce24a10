// nvcc has already inlined what it thought worthwhile. But a call costs far more here: it spills registers,
// and hides address spaces and uniformity. So everything is inlined that does not multiply the code too much.
//
//   define f(x) { ... }; call f(a)   =>   define alwaysinline f(x) { ... }, which LLVM then inlines
#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>

#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {

void plan_inlining(llvm::Module& module) {
  constexpr uint64_t kAlwaysSmallEnough = 100;
  constexpr uint64_t kMaxAddedInstructions = 4000;
  llvm::CallGraph graph(module);
  llvm::DenseMap<const llvm::Function*, uint64_t> inlined_sizes;
  for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group) {
    llvm::Function* function = group->front()->getFunction();
    if (function == nullptr || function->isDeclaration() || group.hasCycle()) continue;
    function->setDoesNotRecurse();
    uint64_t size = function->getInstructionCount();
    for (const auto& [call, callee] : *group->front()) size += inlined_sizes.lookup(callee->getFunction());
    const uint64_t calls = function->getNumUses();
    if (calls != 0 && (size <= kAlwaysSmallEnough || size * (calls - 1) <= kMaxAddedInstructions)) {
      function->addFnAttr(llvm::Attribute::AlwaysInline);
      inlined_sizes[function] = size;
    }
  }
}

}  // namespace transom::jit::passes
