#include "ptx-jit/matrices/versioning.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "ptx-jit/ir/matrices.h"

namespace transom::jit::matrices {
namespace {

constexpr unsigned kWaveSize = 64;
using Conditions = llvm::SetVector<llvm::Value*>;

// Finds what must be uniform before a loop for `value` to be uniform in every round.
bool add_deciding(const Sites& sites, const llvm::Cycle& loop, llvm::Value* value, const BasicBlock* user,
                  Conditions& conditions, int depth = 0) {
  if (sites.is_uniform(value, user)) return true;
  if (!value->getType()->isIntegerTy(1) || depth > 6) return false;
  if (ir::is_invariant(loop, value)) {
    conditions.insert(value);
    return true;
  }
  return llvm::isa<llvm::BinaryOperator, llvm::SelectInst>(value) &&
         llvm::all_of(llvm::cast<llvm::User>(value)->operands(), [&](llvm::Value* part) {
           return add_deciding(sites, loop, part, user, conditions, depth + 1);
         });
}

// Nothing, if the loop's own branches may part the wave on its way to `block`.
std::optional<Conditions> conditions_for(const Sites& sites, const llvm::Cycle& loop, BasicBlock* block) {
  if (!loop.isReducible()) return std::nullopt;
  Conditions conditions;
  for (BasicBlock* branch : sites.flow().branches()) {
    if (loop.contains(branch) && sites.flow().region(branch).contains(block) &&
        !add_deciding(sites, loop, branch->getTerminator()->getOperand(0), branch, conditions))
      return std::nullopt;
  }
  return conditions;
}

// By their headers: for each product that needs it, the outermost loop that can be whole.
llvm::MapVector<BasicBlock*, Conditions> choose_loops(llvm::Function& function) {
  const Sites sites(function, kWaveSize, true);
  llvm::MapVector<const llvm::Cycle*, Conditions> chosen;
  for (BasicBlock* block : sites.flow().blocks()) {
    if (!sites.may_be_whole() || sites.is_whole(block) || llvm::none_of(*block, is_result)) continue;
    std::pair<const llvm::Cycle*, Conditions> best;
    for (const llvm::Cycle* loop = sites.flow().cycle_of(block); loop != nullptr;
         loop = loop->getParentCycle()) {
      const auto conditions = conditions_for(sites, *loop, block);
      if (!conditions) break;
      best = {loop, *conditions};
    }
    if (best.first != nullptr) chosen[best.first].set_union(best.second);
  }
  llvm::MapVector<BasicBlock*, Conditions> loops;
  for (const auto& [loop, conditions] : chosen) {
    const auto is_within = [&](const auto& other) {
      return other.first != loop && loop->contains(other.first);
    };
    if (llvm::none_of(chosen, is_within)) loops[loop->getHeader()] = conditions;
  }
  return loops;
}

void add_version(llvm::Function& function, BasicBlock* header, llvm::ArrayRef<llvm::Value*> conditions) {
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::Loop* loop = loops.getLoopFor(header);
  BasicBlock* guard = llvm::InsertPreheaderForLoop(loop, &dominators, &loops, nullptr, false);
  if (guard == nullptr) return;
  llvm::formLCSSARecursively(*loop, dominators, &loops, nullptr);
  BasicBlock* before_general = llvm::SplitBlock(guard, guard->getTerminator(), &dominators, &loops);

  llvm::IRBuilder<> builder(guard->getTerminator());
  const Wave wave(builder, kWaveSize);
  Expr is_together = wave.ballot(wave.truth(true)) == ~uint64_t{0};
  llvm::ValueToValueMapTy copies;
  for (llvm::Value* condition : conditions) {
    const Expr votes = wave.ballot({builder, builder.CreateFreeze(condition)});
    is_together = is_together & ((votes == 0) | (votes == ~uint64_t{0}));
    copies[condition] = (votes != 0).ir();
  }
  llvm::SmallVector<BasicBlock*> blocks;
  llvm::cloneLoopWithPreheader(before_general, guard, loop, copies, "", &loops, &dominators, blocks);
  llvm::remapInstructionsInBlocks(blocks, copies);
  llvm::SmallVector<llvm::Loop::Edge> exits;
  loop->getExitEdges(exits);
  for (const auto& [inside, outside] : exits) {
    for (llvm::PHINode& phi : outside->phis()) {
      llvm::Value* value = phi.getIncomingValueForBlock(inside);
      llvm::Value* copy = copies.lookup(value);
      phi.addIncoming(copy != nullptr ? copy : value, llvm::cast<BasicBlock>(copies[inside]));
    }
  }
  builder.CreateCondBr(is_together.ir(), blocks.front(), before_general);
  guard->getTerminator()->eraseFromParent();
  Sites::mark_as_whole(*blocks.front());
}

}  // namespace

void version_loops(llvm::Function& function) {
  // A condition may come out of an earlier loop, whose versioning then replaces it. So the last goes first.
  const auto loops = choose_loops(function);
  for (const auto& [header, conditions] : llvm::reverse(loops))
    add_version(function, header, conditions.getArrayRef());
}

}  // namespace transom::jit::matrices
