#include "ptx-jit/warps/convergence.h"

#include <llvm/Analysis/ValueTracking.h>

#include <map>

#include "ptx-jit/warps/member_masks.h"
#include "ptx-jit/warps/spin_loops.h"

namespace transom::jit::warps {
namespace {

bool may_match(const ConvergentOp& a, const ConvergentOp& b) {
  if (a.member_mask == nullptr || b.member_mask == nullptr) return a.member_mask == b.member_mask;
  const auto may_equal = [](const ConvergentOp& computed, const ConvergentOp& other) {
    return !llvm::isa<llvm::Constant>(computed.member_mask) && computed.span >= other.span;
  };
  return a.kind == b.kind && (a.member_mask == b.member_mask || may_equal(a, b) || may_equal(b, a));
}

// The call of activemask that a member mask is made from, if there is one.
const llvm::Instruction* active_mask_of(const llvm::Value* member_mask, int depth = 0) {
  const auto* instruction = llvm::dyn_cast_or_null<llvm::Instruction>(member_mask);
  if (instruction == nullptr || depth > 4) return nullptr;
  const std::optional<Collective> kind = collective_of(*instruction);
  if (kind == Collective::kActiveMask) return instruction;
  if (kind == Collective::kBallot || kind == Collective::kMatch32 || kind == Collective::kMatch64) {
    return active_mask_of(instruction->getOperand(0), depth + 1);
  }
  if (instruction->getOpcode() != llvm::Instruction::And) return nullptr;
  const llvm::Instruction* first = active_mask_of(instruction->getOperand(0), depth + 1);
  return first != nullptr ? first : active_mask_of(instruction->getOperand(1), depth + 1);
}

// As in `mask = __ballot_sync(all, condition); if (condition) ...`.
bool is_vote_on(const llvm::Value* member_mask, const BasicBlock& branch) {
  if (member_mask == nullptr || collective_of(*member_mask) != Collective::kBallot) return false;
  const llvm::Value* vote = llvm::cast<llvm::CallInst>(member_mask)->getArgOperand(1);
  const llvm::Value* condition = branch.getTerminator()->getOperand(0);
  return condition->getType()->isIntegerTy(1) &&
         llvm::isImpliedCondition(vote, condition, branch.getDataLayout()).has_value();
}

}  // namespace

ConvergenceAnalysis::ConvergenceAnalysis(const ControlFlow& flow, const UniformityAnalysis& analysis,
                                         Uniformity wave_uniform)
    : flow_(flow), analysis_(analysis) {
  for (BasicBlock* block : flow.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      const std::optional<Collective> kind = collective_of(instruction);
      if (!kind || *kind == Collective::kActiveMask) continue;
      const llvm::Value* member_mask = has_member_mask(*kind) ? instruction.getOperand(0) : nullptr;
      const Uniformity span = member_mask != nullptr ? span_of_mask(instruction, analysis) : wave_uniform;
      ops_[block].push_back({llvm::cast<llvm::CallInst>(&instruction), *kind, member_mask, span});
      leading_.insert(block);
    }
  }
  leading_ = walk_back_from(leading_);
}

llvm::ArrayRef<ConvergentOp> ConvergenceAnalysis::in(const BasicBlock* block) const {
  const auto found = ops_.find(block);
  return found != ops_.end() ? llvm::ArrayRef(found->second) : llvm::ArrayRef<ConvergentOp>();
}

// Whether the lanes of an operation's member mask can diverge at a branch above it.
bool ConvergenceAnalysis::splits(BasicBlock* branch, const ConvergentOp& op) const {
  if (op.kind == Collective::kConverge || analysis_.of_branch(branch) >= op.span) return false;
  if (is_vote_on(op.member_mask, *branch)) return false;
  const llvm::Instruction* active_mask = active_mask_of(op.member_mask);
  if (active_mask == nullptr) return true;
  const BasicBlock* counted = active_mask->getParent();
  return counted != op.call->getParent() && flow_.dominators().dominates(counted, branch);
}

// Whether every path from a branch to its reconvergence point has the same number of matching operations.
bool ConvergenceAnalysis::is_balanced(BasicBlock* branch, const ConvergentOp& op) const {
  llvm::DenseMap<const BasicBlock*, size_t> counts;
  const auto pass_on = [&](BasicBlock* block, size_t count) {
    return llvm::all_of(llvm::successors(block), [&](const BasicBlock* next) {
      return counts.try_emplace(next, count).first->second == count;
    });
  };
  const auto matches = [&](const ConvergentOp& other) { return may_match(op, other); };
  return pass_on(branch, 0) && llvm::all_of(flow_.region(branch), [&](BasicBlock* block) {
           return pass_on(block, counts.lookup(block) + llvm::count_if(in(block), matches));
         });
}

// The operations on one side of a branch that PTX would pair with `op` on the other. If the sides are not
// balanced, as in `if (c) shfl(); shfl();`, then the pairing is off by one until a barrier of the whole
// block.
std::vector<const ConvergentOp*> ConvergenceAnalysis::find_partners(BasicBlock* branch, BasicBlock* successor,
                                                                    const ConvergentOp& op) const {
  std::vector<const ConvergentOp*> partners;
  const BasicBlock* end = is_balanced(branch, op) ? flow_.reconvergence_point(branch) : nullptr;
  walk_from(successor, [&](const BasicBlock* block) {
    if (block == end) return true;
    for (const ConvergentOp& partner : in(block)) {
      if (may_match(op, partner)) {
        if (splits(branch, partner)) partners.push_back(&partner);
      } else if (spans_block(partner.kind)) {
        return true;
      }
    }
    return false;
  });
  return partners;
}

llvm::DenseSet<const llvm::CallInst*> ConvergenceAnalysis::find_divergent() const {
  llvm::DenseSet<const llvm::CallInst*> divergent;
  for (BasicBlock* branch : flow_.branches()) {
    if (analysis_.of_branch(branch) == kWaveUniform) continue;
    for (BasicBlock* successor : llvm::successors(branch)) {
      std::optional<Blocks> reached;
      std::map<std::pair<Collective, const llvm::Value*>, bool> has_partners;
      for (BasicBlock* block : flow_.region(branch)) {
        for (const ConvergentOp& op : in(block)) {
          if (!splits(branch, op)) continue;
          if (!reached) reached = flow_.side(branch, successor);
          if (reached->contains(block) && !flow_.abandons(branch, successor, block)) continue;
          const auto [entry, is_new] = has_partners.try_emplace({op.kind, op.member_mask});
          if (is_new) {
            for (const ConvergentOp* partner : find_partners(branch, successor, op)) {
              entry->second = true;
              divergent.insert(partner->call);
            }
          }
          if (entry->second) divergent.insert(op.call);
        }
      }
    }
  }
  return divergent;
}

Blocks ConvergenceAnalysis::find_premature() const {
  Blocks premature;
  for (BasicBlock* branch : flow_.branches()) {
    const auto awaits_exits = [&](const ConvergentOp& op) {
      const bool orders_memory = spans_block(op.kind) || (op.kind == Collective::kWarpBarrier &&
                                                          llvm::isa<llvm::Constant>(op.member_mask));
      return orders_memory && splits(branch, op);
    };
    const auto writes_and_exits = [&](BasicBlock* successor) {
      return !leading_.contains(successor) &&
             llvm::any_of(flow_.side(branch, successor),
                          [](const BasicBlock* block) { return llvm::any_of(*block, may_signal); });
    };
    if (!leading_.contains(branch) || analysis_.of_branch(branch) == kWaveUniform ||
        llvm::none_of(llvm::successors(branch), writes_and_exits)) {
      continue;
    }
    for (BasicBlock* successor : llvm::successors(branch)) {
      if (llvm::any_of(flow_.side(branch, successor),
                       [&](const BasicBlock* block) { return llvm::any_of(in(block), awaits_exits); })) {
        premature.insert(successor);
      }
    }
  }
  return premature;
}

Uniformity ConvergenceAnalysis::divergence_above(BasicBlock* block) const {
  const auto leads_on = [&](BasicBlock* successor) { return leading_.contains(successor); };
  Uniformity uniformity = kWaveUniform;
  for (BasicBlock* branch : flow_.branches()) {
    if (analysis_.of_branch(branch) < uniformity && llvm::count_if(llvm::successors(branch), leads_on) > 1 &&
        flow_.region(branch).contains(block)) {
      uniformity = analysis_.of_branch(branch);
    }
  }
  return uniformity;
}

}  // namespace transom::jit::warps
