#include "ptx-jit/matrices/sites.h"

#include <llvm/IR/InstIterator.h>

#include "ptx-jit/ir/matrices.h"

namespace transom::jit::matrices {
namespace {

constexpr const char* kWholeTag = "transom.whole_wave";

}  // namespace

bool may_change_memory(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr) return instruction.mayWriteToMemory();
  return !call->getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::InaccessibleMem).onlyReadsMemory();
}

Sites::Sites(llvm::Function& function, unsigned wave_size, bool is_in_lockstep)
    : function_(function),
      flow_(function),
      shape_(function),
      analysis_(flow_, shape_),
      wave_uniform_(std::countr_zero(wave_size)),
      may_be_whole_(is_in_lockstep && (!shape_.is_exact() || shape_.rule.thread_multiple % wave_size == 0)) {
  unsigned stretch = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.isTerminator() || may_change_memory(instruction)) ++stretch;
    moments_.try_emplace(&instruction, Moment{stretch, moments_.size()});
    if (collective_of(instruction) == Collective::kConverge) {
      with_matrices_.insert(instruction.getParent());
    }
  }
  for (BasicBlock* block : flow_.blocks()) {
    if (block->getTerminator()->hasMetadata(kWholeTag)) find_guarded_blocks(block);
  }
  shape_.rule.thread_multiple = wave_size;
  if (may_be_whole_) rely_on(function, shape_);
}

llvm::Instruction* Sites::last_of(llvm::ArrayRef<llvm::Value*> instructions) const {
  return llvm::cast<llvm::Instruction>(*std::ranges::max_element(
      instructions, {}, [&](const llvm::Value* each) { return moment_of(each).order; }));
}

bool Sites::has_rows_of(unsigned threads) const {
  if (shape_.is_exact()) return shape_.sizes[0] % threads == 0;
  BlockShape guess = shape_;
  guess.rule.row_multiple = threads;
  rely_on(function_, guess);
  return true;
}

void Sites::mark_as_whole(BasicBlock& block) {
  block.getTerminator()->setMetadata(kWholeTag, llvm::MDNode::get(block.getContext(), {}));
}

void Sites::find_guarded_blocks(BasicBlock* start) {
  llvm::SmallVector<BasicBlock*> below;
  flow_.dominators().getDescendants(start, below);
  llvm::DenseSet<const BasicBlock*> parted;
  for (BasicBlock* branch : below) {
    if (analysis_.of_branch(branch) < wave_uniform_)
      parted.insert(flow_.region(branch).begin(), flow_.region(branch).end());
  }
  for (const BasicBlock* block : below) {
    if (!parted.contains(block)) guarded_.insert(block);
  }
}

// PTX has the whole warp at a matrix instruction, and so in any block that runs only when that one does.
bool Sites::goes_with_matrices(const BasicBlock* block) const {
  const llvm::Cycle* loop = flow_.cycle_of(block);
  const auto encloses = [&](const BasicBlock* first, const BasicBlock* last) {
    return flow_.dominators().dominates(first, last) && flow_.post_dominators().dominates(last, first);
  };
  return llvm::any_of(with_matrices_, [&](const BasicBlock* other) {
    return (loop == nullptr || loop->contains(other)) && (encloses(block, other) || encloses(other, block));
  });
}

bool Sites::is_whole(const BasicBlock* block) const {
  return may_be_whole_ && (analysis_.of_control(block) >= wave_uniform_ || guarded_.contains(block) ||
                           (wave_uniform_ == kWarpUniform && goes_with_matrices(block)));
}

bool Sites::is_whole_with_predecessors(const BasicBlock* block) const {
  return is_whole(block) &&
         llvm::all_of(llvm::predecessors(block), [&](const BasicBlock* each) { return is_whole(each); });
}

bool Sites::is_whole_at(const llvm::Instruction& instruction) const {
  return wave_uniform_ == kWarpUniform || is_whole(instruction.getParent());
}

bool Sites::is_uniform(const llvm::Value* value, const BasicBlock* user) const {
  return llvm::isa<llvm::Constant>(value) ||
         (may_be_whole_ && analysis_.of_value(value, user) >= wave_uniform_);
}

bool Sites::is_invariant(const llvm::Value* value, const BasicBlock* user) const {
  const llvm::Cycle* loop = flow_.cycle_of(user);
  return loop == nullptr || ir::is_invariant(*loop, value);
}

llvm::Instruction* Sites::before_loops(llvm::Instruction* needed, llvm::ArrayRef<llvm::Value*> values) const {
  for (const llvm::Cycle* loop = flow_.cycle_of(needed->getParent()); loop != nullptr;
       loop = loop->getParentCycle()) {
    BasicBlock* before = loop->getCyclePredecessor();
    if (before == nullptr || !is_whole(before) ||
        llvm::any_of(values, [&](const llvm::Value* value) { return !ir::is_invariant(*loop, value); })) {
      break;
    }
    needed = before->getTerminator();
  }
  return needed;
}

llvm::Instruction* Sites::after_loops(llvm::Instruction* made, const llvm::Use& use) const {
  for (BasicBlock* block = place_of(use)->getParent(); block != made->getParent();
       block = flow_.dominators().getNode(block)->getIDom()->getBlock()) {
    const llvm::Cycle* loop = flow_.cycle_of(block);
    if ((loop == nullptr || loop->contains(made->getParent())) && is_whole(block)) {
      return &*block->getFirstNonPHIIt();
    }
  }
  return made;
}

}  // namespace transom::jit::matrices
