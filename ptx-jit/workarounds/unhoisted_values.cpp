// While it structures control flow, LLVM hoists a free instruction out of an `else` if a phi takes it, and
// lets its value stand for the poison of the phis on the way. Unless the shape is a plain if-else, lanes on
// other paths then get that value too. It leaves alone an instruction whose operand is in the same block:
//
//   else: v = insertelement a, x, 0          else: v = insertelement a, x, 0
//                                      =>          w = freeze v
//   join: phi(v, b, c)                       join: phi(w, b, c)
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/IRBuilder.h>

#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

bool ends_plain_if_else(const llvm::BasicBlock& join) {
  if (!join.hasNPredecessors(2)) return false;
  const llvm::BasicBlock* branch = (*llvm::pred_begin(&join))->getSinglePredecessor();
  return branch != nullptr && llvm::all_of(llvm::predecessors(&join), [&](const llvm::BasicBlock* side) {
           return side->getSinglePredecessor() == branch && side->getSingleSuccessor() == &join;
         });
}

class UnhoistedValuePass : public llvm::FunctionPass {
 public:
  UnhoistedValuePass() : FunctionPass(identity) {}

  llvm::StringRef getPassName() const override { return "Keep the values of phis in their blocks"; }

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.addRequired<llvm::TargetTransformInfoWrapperPass>();
    usage.setPreservesCFG();
  }

  bool runOnFunction(llvm::Function& function) override {
    const llvm::TargetTransformInfo& costs =
        getAnalysis<llvm::TargetTransformInfoWrapperPass>().getTTI(function);
    for (llvm::BasicBlock& block : function) {
      llvm::BasicBlock* join = block.getSingleSuccessor();
      if (join == nullptr || ends_plain_if_else(*join)) continue;
      const auto is_here = [&](const llvm::Value* value) {
        const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
        return instruction != nullptr && instruction->getParent() == &block;
      };
      for (llvm::PHINode& phi : join->phis()) {
        auto* value = llvm::dyn_cast<llvm::Instruction>(phi.getIncomingValueForBlock(&block));
        if (value == nullptr || !is_here(value) || llvm::isa<llvm::PHINode>(value) ||
            llvm::any_of(value->operands(), is_here) ||
            costs.getInstructionCost(value, llvm::TargetTransformInfo::TCK_Latency) != 0)
          continue;
        phi.setIncomingValueForBlock(&block, llvm::IRBuilder<>(block.getTerminator()).CreateFreeze(value));
      }
    }
    return true;
  }

 private:
  static inline char identity = 0;
};

}  // namespace

llvm::Pass* create_unhoisted_value_pass(const Gpu& /*gpu*/) { return new UnhoistedValuePass; }

}  // namespace transom::jit::workarounds
