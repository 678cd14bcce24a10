#include "ptx-jit/ir/control_flow.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace transom::jit::inline ir {

Blocks walk_from(llvm::ArrayRef<BasicBlock*> starts, llvm::function_ref<bool(BasicBlock*)> is_last) {
  Blocks reached(starts.begin(), starts.end());
  for (size_t index = 0; index < reached.size(); ++index) {
    BasicBlock* block = reached[index];
    if (!is_last(block)) reached.insert(llvm::succ_begin(block), llvm::succ_end(block));
  }
  return reached;
}

Blocks walk_back_from(Blocks ends) {
  for (size_t index = 0; index < ends.size(); ++index) {
    ends.insert(llvm::pred_begin(ends[index]), llvm::pred_end(ends[index]));
  }
  return ends;
}

llvm::Instruction* place_of(const llvm::Use& use) {
  const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
  return phi != nullptr ? phi->getIncomingBlock(use)->getTerminator()
                        : llvm::cast<llvm::Instruction>(use.getUser());
}

Blocks entered_alive(const llvm::Instruction& value) {
  Blocks live;
  const auto add = [&](BasicBlock* block) {
    if (block != value.getParent()) live.insert(block);
  };
  for (const llvm::Use& use : value.uses()) add(place_of(use)->getParent());
  for (size_t next = 0; next < live.size();) llvm::for_each(llvm::predecessors(live[next++]), add);
  return live;
}

bool is_invariant(const llvm::Cycle& loop, const llvm::Value* value) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  return instruction == nullptr || !loop.contains(instruction->getParent());
}

llvm::Intrinsic::ID intrinsic_of(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return call != nullptr ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
}

ControlFlow::ControlFlow(llvm::Function& function)
    : function_(function), dominators_(function), post_dominators_(function) {
  cycles_.compute(function);
  for (BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    positions_[block] = blocks_.size();
    blocks_.push_back(block);
    if (llvm::succ_size(block) > 1) branches_.push_back(block);
  }
  llvm::append_range(all_cycles_, cycles_.toplevel_cycles());
  for (size_t next = 0; next < all_cycles_.size();) {
    llvm::append_range(all_cycles_, all_cycles_[next++]->children());
  }
}

BasicBlock* ControlFlow::reconvergence_point(BasicBlock* branch) const {
  return post_dominators_.getNode(branch)->getIDom()->getBlock();
}

const Blocks& ControlFlow::region(BasicBlock* branch) const {
  const auto [entry, is_new] = regions_.try_emplace(branch);
  if (is_new) {
    BasicBlock* end = reconvergence_point(branch);
    entry->second = walk_from(llvm::to_vector(llvm::successors(branch)),
                              [&](const BasicBlock* block) { return block == end; });
    entry->second.remove(end);
  }
  return entry->second;
}

// Each side has a label, which flows forwards. A block that receives two labels passes on one of its own.
const Blocks& ControlFlow::joins(BasicBlock* branch) const {
  const auto [entry, is_new] = joins_.try_emplace(branch);
  Blocks& found = entry->second;
  if (!is_new) return found;
  llvm::DenseMap<const BasicBlock*, const BasicBlock*> labels;
  const auto send = [&](const BasicBlock* label, BasicBlock* to) {
    if (labels.try_emplace(to, label).first->second == label) return;
    labels[to] = to;
    found.insert(to);
  };
  for (BasicBlock* successor : llvm::successors(branch)) send(successor, successor);

  // What a cycle around the branch reaches only by going round comes last.
  std::vector<BasicBlock*> order(region(branch).begin(), region(branch).end());
  const size_t start = positions_.lookup(branch) + 1;
  std::ranges::sort(order, {}, [&](const BasicBlock* block) { return positions_.lookup(block) - start; });
  for (BasicBlock* block : order) {
    const BasicBlock* label = labels.lookup(block);
    if (block == branch || label == nullptr) continue;
    for (BasicBlock* successor : llvm::successors(block)) send(label, successor);
  }
  return found;
}

Blocks ControlFlow::side(BasicBlock* branch, BasicBlock* successor) const {
  BasicBlock* end = reconvergence_point(branch);
  Blocks reached =
      walk_from(successor, [&](const BasicBlock* block) { return block == end || block == branch; });
  reached.remove(end);
  return reached;
}

bool ControlFlow::abandons(BasicBlock* branch, const BasicBlock* successor, const BasicBlock* block) const {
  const llvm::Cycle* cycle = cycle_of(branch);
  while (cycle != nullptr && !cycle->contains(block)) cycle = cycle->getParentCycle();
  return cycle != nullptr && !cycle->contains(successor);
}

}  // namespace transom::jit::inline ir
