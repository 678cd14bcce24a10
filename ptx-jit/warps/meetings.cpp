// LLVM structures control flow so that, in each round of a loop, a block runs once, with all the lanes that
// reach it. That fails a collective only if a branch leads some members past it, to another that matches.
#include "ptx-jit/warps/meetings.h"

#include <llvm/Analysis/ValueTracking.h>

#include <map>

#include "ptx-jit/warps/member_masks.h"
#include "ptx-jit/warps/spin_loops.h"

namespace transom::jit::warps {
namespace {

bool may_match(const Meeting& a, const Meeting& b) {
  if (a.members == nullptr || b.members == nullptr) return a.members == b.members;
  const auto may_equal = [](const Meeting& computed, const Meeting& other) {
    return !llvm::isa<llvm::Constant>(computed.members) && computed.span >= other.span;
  };
  return a.kind == b.kind && (a.members == b.members || may_equal(a, b) || may_equal(b, a));
}

// The call that found the lanes which a mask is made from, if there is one.
const llvm::Instruction* census_of(const llvm::Value* members, int depth = 0) {
  const auto* instruction = llvm::dyn_cast_or_null<llvm::Instruction>(members);
  if (instruction == nullptr || depth > 4) return nullptr;
  const std::optional<Collective> kind = collective_of(*instruction);
  if (kind == Collective::kActiveMask) return instruction;
  if (kind == Collective::kBallot || kind == Collective::kMatch32 || kind == Collective::kMatch64) {
    return census_of(instruction->getOperand(0), depth + 1);
  }
  if (instruction->getOpcode() != llvm::Instruction::And) return nullptr;
  const llvm::Instruction* first = census_of(instruction->getOperand(0), depth + 1);
  return first != nullptr ? first : census_of(instruction->getOperand(1), depth + 1);
}

// As in `mask = __ballot_sync(all, condition); if (condition) ...`.
bool is_vote_on(const llvm::Value* members, const Block& branch) {
  if (members == nullptr || collective_of(*members) != Collective::kBallot) return false;
  const llvm::Value* vote = llvm::cast<llvm::CallInst>(members)->getArgOperand(1);
  const llvm::Value* condition = branch.getTerminator()->getOperand(0);
  return condition->getType()->isIntegerTy(1) &&
         llvm::isImpliedCondition(vote, condition, branch.getDataLayout()).has_value();
}

}  // namespace

Meetings::Meetings(const ControlFlow& flow, const Agreement& agreement, Level wave_level)
    : flow_(flow), agreement_(agreement) {
  for (Block* block : flow.blocks()) {
    for (llvm::Instruction& instruction : *block) {
      const std::optional<Collective> kind = collective_of(instruction);
      if (!kind || *kind == Collective::kActiveMask) continue;
      const llvm::Value* members = has_members(*kind) ? instruction.getOperand(0) : nullptr;
      const Level span = members != nullptr ? span_of_mask(instruction, agreement) : wave_level;
      meetings_[block].push_back({llvm::cast<llvm::CallInst>(&instruction), *kind, members, span});
      leading_.insert(block);
    }
  }
  leading_ = walk_back_from(leading_);
}

llvm::ArrayRef<Meeting> Meetings::in(const Block* block) const {
  const auto found = meetings_.find(block);
  return found != meetings_.end() ? llvm::ArrayRef(found->second) : llvm::ArrayRef<Meeting>();
}

// Whether a branch can separate the members of a meeting in its region.
bool Meetings::splits(Block* branch, const Meeting& meeting) const {
  if (meeting.kind == Collective::kConverge || agreement_.of_branch(branch) >= meeting.span) return false;
  if (is_vote_on(meeting.members, *branch)) return false;
  const llvm::Instruction* census = census_of(meeting.members);
  if (census == nullptr) return true;
  const Block* counted = census->getParent();
  return counted != meeting.call->getParent() && flow_.dominators().dominates(counted, branch);
}

// Whether every way from a branch to its reunion has the same number of meetings that match.
bool Meetings::is_balanced(Block* branch, const Meeting& meeting) const {
  llvm::DenseMap<const Block*, size_t> counts;
  const auto pass_on = [&](Block* block, size_t count) {
    return llvm::all_of(llvm::successors(block), [&](const Block* next) {
      return counts.try_emplace(next, count).first->second == count;
    });
  };
  const auto matches = [&](const Meeting& other) { return may_match(meeting, other); };
  return pass_on(branch, 0) && llvm::all_of(flow_.region(branch), [&](Block* block) {
           return pass_on(block, counts.lookup(block) + llvm::count_if(in(block), matches));
         });
}

// Lanes that miss a meeting take the next one that matches for it. Unless the sides are balanced, they are
// then out of step at all that follow, until a barrier of the whole block.
std::vector<const Meeting*> Meetings::find_partners(Block* branch, Block* successor,
                                                    const Meeting& meeting) const {
  std::vector<const Meeting*> partners;
  const Block* end = is_balanced(branch, meeting) ? flow_.reunion(branch) : nullptr;
  walk_from(successor, [&](const Block* block) {
    if (block == end) return true;
    for (const Meeting& partner : in(block)) {
      if (may_match(meeting, partner)) {
        if (splits(branch, partner)) partners.push_back(&partner);
      } else if (spans_block(partner.kind)) {
        return true;
      }
    }
    return false;
  });
  return partners;
}

llvm::DenseSet<const llvm::CallInst*> Meetings::find_scattered() const {
  llvm::DenseSet<const llvm::CallInst*> scattered;
  for (Block* branch : flow_.branches()) {
    if (agreement_.of_branch(branch) == kWaveLevel) continue;
    for (Block* successor : llvm::successors(branch)) {
      std::optional<Blocks> reached;
      std::map<std::pair<Collective, const llvm::Value*>, bool> has_partners;
      for (Block* block : flow_.region(branch)) {
        for (const Meeting& meeting : in(block)) {
          if (!splits(branch, meeting)) continue;
          if (!reached) reached = flow_.side(branch, successor);
          if (reached->contains(block) && !flow_.abandons(branch, successor, block)) continue;
          const auto [entry, is_new] = has_partners.try_emplace({meeting.kind, meeting.members});
          if (is_new) {
            for (const Meeting* partner : find_partners(branch, successor, meeting)) {
              entry->second = true;
              scattered.insert(partner->call);
            }
          }
          if (entry->second) scattered.insert(meeting.call);
        }
      }
    }
  }
  return scattered;
}

Blocks Meetings::find_premature() const {
  Blocks premature;
  for (Block* branch : flow_.branches()) {
    const auto awaits_exits = [&](const Meeting& meeting) {
      const bool orders_memory = spans_block(meeting.kind) || (meeting.kind == Collective::kWarpBarrier &&
                                                               llvm::isa<llvm::Constant>(meeting.members));
      return orders_memory && splits(branch, meeting);
    };
    const auto writes_and_exits = [&](Block* successor) {
      return !leading_.contains(successor) &&
             llvm::any_of(flow_.side(branch, successor),
                          [](const Block* block) { return llvm::any_of(*block, may_signal); });
    };
    if (!leading_.contains(branch) || agreement_.of_branch(branch) == kWaveLevel ||
        llvm::none_of(llvm::successors(branch), writes_and_exits)) {
      continue;
    }
    for (Block* successor : llvm::successors(branch)) {
      if (llvm::any_of(flow_.side(branch, successor),
                       [&](const Block* block) { return llvm::any_of(in(block), awaits_exits); })) {
        premature.insert(successor);
      }
    }
  }
  return premature;
}

Level Meetings::parting_level(Block* block) const {
  const auto leads_on = [&](Block* successor) { return leading_.contains(successor); };
  Level level = kWaveLevel;
  for (Block* branch : flow_.branches()) {
    if (agreement_.of_branch(branch) < level && llvm::count_if(llvm::successors(branch), leads_on) > 1 &&
        flow_.region(branch).contains(block)) {
      level = agreement_.of_branch(branch);
    }
  }
  return level;
}

}  // namespace transom::jit::warps
