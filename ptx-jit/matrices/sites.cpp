#include "ptx-jit/matrices/sites.h"

#include <llvm/IR/InstIterator.h>

#include "ptx-jit/matrices/placeholders.h"

namespace transom::jit::matrices {
namespace {

constexpr const char* kWholeTag = "transom.whole_wave";

bool may_change_memory(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (call == nullptr) return instruction.mayWriteToMemory();
  return !call->getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::InaccessibleMem).onlyReadsMemory();
}

}  // namespace

Sites::Sites(llvm::Function& function, unsigned wave_size, bool is_in_lockstep)
    : flow_(function),
      shape_(function),
      agreement_(flow_, shape_),
      wave_level_(std::countr_zero(wave_size)),
      may_be_whole_(is_in_lockstep && (!shape_.is_exact() || shape_.rule.thread_multiple % wave_size == 0)) {
  unsigned stretch = 0;
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.isTerminator() || may_change_memory(instruction)) ++stretch;
    if (tile_of(instruction)) moments_.try_emplace(&instruction, Moment{stretch, moments_.size()});
    if (warps::collective_of(instruction) == warps::Collective::kConverge) {
      with_matrices_.insert(instruction.getParent());
    }
  }
  for (Block* block : flow_.blocks()) {
    if (block->getTerminator()->hasMetadata(kWholeTag)) find_guarded_blocks(block);
  }
  shape_.rule.thread_multiple = wave_size;
  if (may_be_whole_) rely_on(function, shape_);
}

void Sites::mark_as_whole(Block& block) {
  block.getTerminator()->setMetadata(kWholeTag, llvm::MDNode::get(block.getContext(), {}));
}

void Sites::find_guarded_blocks(Block* start) {
  llvm::SmallVector<Block*> below;
  flow_.dominators().getDescendants(start, below);
  llvm::DenseSet<const Block*> parted;
  for (Block* branch : below) {
    if (agreement_.of_branch(branch) < wave_level_)
      parted.insert(flow_.region(branch).begin(), flow_.region(branch).end());
  }
  for (const Block* block : below) {
    if (!parted.contains(block)) guarded_.insert(block);
  }
}

// PTX has the whole warp at a matrix instruction, and so in any block that runs only when that one does.
bool Sites::goes_with_matrices(const Block* block) const {
  const llvm::Cycle* loop = flow_.cycle_of(block);
  const auto encloses = [&](const Block* first, const Block* last) {
    return flow_.dominators().dominates(first, last) && flow_.post_dominators().dominates(last, first);
  };
  return llvm::any_of(with_matrices_, [&](const Block* other) {
    return (loop == nullptr || loop->contains(other)) && (encloses(block, other) || encloses(other, block));
  });
}

bool Sites::is_whole(const Block* block) const {
  return may_be_whole_ && (agreement_.of_control(block) >= wave_level_ || guarded_.contains(block) ||
                           (wave_level_ == warps::kWarpLevel && goes_with_matrices(block)));
}

bool Sites::is_whole_at(const llvm::Instruction& instruction) const {
  return wave_level_ == warps::kWarpLevel || is_whole(instruction.getParent());
}

bool Sites::is_uniform(const llvm::Value* value, const Block* user) const {
  return llvm::isa<llvm::Constant>(value) ||
         (may_be_whole_ && agreement_.of_value(value, user) >= wave_level_);
}

bool Sites::is_invariant(const llvm::Value* value, const Block* user) const {
  const llvm::Cycle* loop = flow_.cycle_of(user);
  return loop == nullptr || warps::is_invariant(*loop, value);
}

llvm::Instruction* Sites::before_loops(llvm::Instruction* needed, llvm::ArrayRef<llvm::Value*> values) const {
  for (const llvm::Cycle* loop = flow_.cycle_of(needed->getParent()); loop != nullptr;
       loop = loop->getParentCycle()) {
    Block* before = loop->getCyclePredecessor();
    if (before == nullptr || !is_whole(before) ||
        llvm::any_of(values, [&](const llvm::Value* value) { return !warps::is_invariant(*loop, value); })) {
      break;
    }
    needed = before->getTerminator();
  }
  return needed;
}

llvm::Instruction* Sites::after_loops(llvm::Instruction* made, const llvm::Use& use) const {
  for (Block* block = warps::place_of(use)->getParent(); block != made->getParent();
       block = flow_.dominators().getNode(block)->getIDom()->getBlock()) {
    const llvm::Cycle* loop = flow_.cycle_of(block);
    if ((loop == nullptr || loop->contains(made->getParent())) && is_whole(block)) {
      return &*block->getFirstNonPHIIt();
    }
  }
  return made;
}

}  // namespace transom::jit::matrices
