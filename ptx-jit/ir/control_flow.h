// Questions about the shape of a function, whose blocks must all be reachable.
#pragma once
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Intrinsics.h>

#include <unordered_map>

namespace transom::jit::inline ir {

using llvm::BasicBlock;
using Blocks = llvm::SetVector<BasicBlock*>;

// The starts and all that follows them. A block that `is_last` accepts is included, but not left.
Blocks walk_from(llvm::ArrayRef<BasicBlock*> starts, llvm::function_ref<bool(BasicBlock*)> is_last);

// The ends and all that leads to them.
Blocks walk_back_from(Blocks ends);

// The instruction before which a use happens. That of a phi is at the end of a predecessor.
llvm::Instruction* place_of(const llvm::Use& use);
// The blocks at whose start a value is live.
Blocks entered_alive(const llvm::Instruction& value);
bool is_invariant(const llvm::Cycle& loop, const llvm::Value* value);
llvm::Intrinsic::ID intrinsic_of(const llvm::Value* value);

// A block with more than one successor stands for its branch.
class ControlFlow {
 public:
  explicit ControlFlow(llvm::Function& function);

  llvm::Function& function() const { return function_; }
  const llvm::DominatorTree& dominators() const { return dominators_; }
  const llvm::PostDominatorTree& post_dominators() const { return post_dominators_; }
  // In reverse post-order.
  const std::vector<BasicBlock*>& blocks() const { return blocks_; }
  const std::vector<BasicBlock*>& branches() const { return branches_; }
  const std::vector<const llvm::Cycle*>& cycles() const { return all_cycles_; }
  // The innermost, or null.
  const llvm::Cycle* cycle_of(const BasicBlock* block) const { return cycles_.getCycle(block); }

  // The first block that every path from a branch reaches, or null.
  BasicBlock* reconvergence_point(BasicBlock* branch) const;
  // The blocks between a branch and its reconvergence point.
  const Blocks& region(BasicBlock* branch) const;
  // The blocks in which paths that left a branch by different sides can meet.
  const Blocks& joins(BasicBlock* branch) const;
  // What lanes that take one side can reach before the reconvergence point, and before they take the branch
  // again.
  Blocks side(BasicBlock* branch, BasicBlock* successor) const;
  // Whether taking this side leaves a cycle around both the branch and `block`.
  bool abandons(BasicBlock* branch, const BasicBlock* successor, const BasicBlock* block) const;

 private:
  llvm::Function& function_;
  llvm::DominatorTree dominators_;
  llvm::PostDominatorTree post_dominators_;
  llvm::CycleInfo cycles_;
  std::vector<BasicBlock*> blocks_;
  std::vector<BasicBlock*> branches_;
  std::vector<const llvm::Cycle*> all_cycles_;
  llvm::DenseMap<const BasicBlock*, size_t> positions_;
  mutable std::unordered_map<const BasicBlock*, Blocks> regions_;
  mutable std::unordered_map<const BasicBlock*, Blocks> joins_;
};

}  // namespace transom::jit::inline ir
