#include "ptx-jit/warps/scheduling.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "ptx-jit/warps/meetings.h"
#include "ptx-jit/warps/spin_loops.h"

namespace transom::jit::warps {
namespace {

// Which lanes are sure to pass a place in the same round, if they pass it at all.
struct Company {
  Level level = kWaveLevel;
  const llvm::Value* members = nullptr;  // These too, having just met.

  bool operator==(const Company&) const = default;
  bool suffices_for(const Meeting& meeting) const {
    return level >= (llvm::isa_and_nonnull<llvm::Instruction>(meeting.members) ? kWarpLevel : meeting.span) ||
           (members != nullptr && members == meeting.members);
  }
};

// Once some lanes stop, others can get ahead of them, and must wait at the next collective that they share.
class StopPlanner {
 public:
  StopPlanner(const ControlFlow& flow, Level wave_level)
      : flow_(flow),
        usual_(flow, Shapes::kWholeWarps),
        meetings_(flow, usual_, wave_level),
        scattered_(meetings_.find_scattered()) {
    const std::vector<const llvm::Cycle*> spin_loops = find_spin_loops(flow);
    stops_.yields = meetings_.find_premature();
    const bool has_cause = !scattered_.empty() || !stops_.yields.empty();
    if (!has_cause && spin_loops.empty()) return;
    const Agreement certain(flow, Shapes::kAny);
    const auto starves = [&](const llvm::Cycle* loop) {
      return may_starve_lanes(flow, certain, *loop, wave_level);
    };
    if (!has_cause && llvm::none_of(spin_loops, starves)) return;
    for (const Block* block : Blocks(stops_.yields)) yield_in(flow.cycle_of(block));
    for (const llvm::Cycle* loop : spin_loops) yield_in(loop);
    while (follow_company(certain)) {
    }
  }

  const Stops& stops() const { return stops_; }

 private:
  void yield_in(const llvm::Cycle* cycle) {
    for (; cycle != nullptr; cycle = cycle->getParentCycle()) {
      stops_.yields.insert(cycle->getEntries().begin(), cycle->getEntries().end());
    }
  }

  Company company_before(Block* block, const Agreement& certain) const {
    std::optional<Company> merged;
    for (const Block* predecessor : llvm::predecessors(block)) {
      const auto found = companies_.find(predecessor);
      if (found == companies_.end()) continue;
      if (!merged) merged = found->second;
      merged->level = std::min(merged->level, found->second.level);
      if (merged->members != found->second.members) merged->members = nullptr;
    }
    const Company company = merged.value_or(Company());
    if (!stops_.yields.contains(block)) return company;
    return {.level = std::min(company.level, meetings_.parting_level(certain, block))};
  }

  Company company_after(const Meeting& meeting) const {
    if (scattered_.contains(meeting.call)) return {.level = kLaneLevel};
    if (meeting.members == nullptr) return {};
    const auto* mask = llvm::dyn_cast<llvm::ConstantInt>(meeting.members);
    const Level met = mask != nullptr && mask->isMinusOne() ? kWarpLevel : kLaneLevel;
    return {std::min(met, meetings_.parting_level(usual_, meeting.call->getParent())), meeting.members};
  }

  // Returns whether anything changed. Stops are only ever added, so this settles.
  bool follow_company(const Agreement& certain) {
    bool changed = false;
    for (Block* block : flow_.blocks()) {
      Company company = company_before(block, certain);
      for (const Meeting& meeting : meetings_.in(block)) {
        const bool must_wait = scattered_.contains(meeting.call) || !company.suffices_for(meeting);
        if (must_wait && stops_.waits.insert(meeting.call)) {
          yield_in(flow_.cycle_of(block));
          changed = true;
        }
        if (stops_.waits.contains(meeting.call)) company = company_after(meeting);
      }
      const auto [entry, is_new] = companies_.try_emplace(block, company);
      Company& known = entry->second;
      if (known.members != company.members) company.members = nullptr;
      company.level = std::min(company.level, known.level);
      changed |= is_new || known != company;
      known = company;
    }
    return changed;
  }

  const ControlFlow& flow_;
  const Agreement usual_;
  const Meetings meetings_;
  const llvm::DenseSet<const llvm::CallInst*> scattered_;
  llvm::DenseMap<const Block*, Company> companies_;  // At the end of each block.
  Stops stops_;
};

bool may_wait(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return polls(instruction) || collective_of(instruction) || llvm::isa<llvm::FenceInst>(instruction) ||
         (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::amdgcn_s_sleep);
}

}  // namespace

void inline_waiting_functions(llvm::Module& module) {
  constexpr uint64_t kMaxAddedInstructions = 100'000;
  llvm::CallGraph graph(module);
  llvm::DenseMap<const llvm::Function*, uint64_t> inlined_sizes;
  llvm::DenseSet<const llvm::Function*> waiting;
  for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group) {
    for (const llvm::CallGraphNode* node : *group) {
      llvm::Function* function = node->getFunction();
      if (function == nullptr || function->isDeclaration() || function->use_empty()) continue;
      if (llvm::any_of(llvm::instructions(*function), polls)) function->addFnAttr(kPollsAttribute);
      bool waits = llvm::any_of(llvm::instructions(*function), may_wait);
      uint64_t size = function->getInstructionCount();
      for (const auto& [call, callee] : *node) {
        size += inlined_sizes.lookup(callee->getFunction());
        waits |= waiting.contains(callee->getFunction());
      }
      if (waits) waiting.insert(function);
      if (waits && !group.hasCycle() && size * (function->getNumUses() - 1) <= kMaxAddedInstructions) {
        function->addFnAttr(llvm::Attribute::AlwaysInline);
      }
      if (function->hasFnAttribute(llvm::Attribute::AlwaysInline)) inlined_sizes[function] = size;
    }
  }
}

void schedule_threads(llvm::Module& module, unsigned wave_size) {
  for (llvm::Function& function : module) {
    if (llvm::none_of(llvm::instructions(function), may_wait)) continue;
    llvm::EliminateUnreachableBlocks(function);
    const Stops stops = StopPlanner(ControlFlow(function), std::countr_zero(wave_size)).stops();
    if (!stops.yields.empty() || !stops.waits.empty()) build_state_machine(function, stops, wave_size);
    expand_collectives(function, wave_size);
  }
}

}  // namespace transom::jit::warps
