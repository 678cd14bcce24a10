// Chooses a kernel's stops: the places at which some lanes must be set aside, so that others can run. Without
// them, a wave would spin for ever on a lock that one of its own lanes holds.
//
//   while (atomicCAS(lock, 0, 1)) {}        yield: if (atomicCAS(lock, 0, 1)) goto yield;
//   work(); unlock();                  =>   work(); unlock();
//   __syncwarp();                           wait: __syncwarp();
//
// Most kernels have none. Once there is one, lanes can overtake one another, so a forward data flow finds the
// later collectives whose lanes may no longer be converged, and makes those wait too.
#include "ptx-jit/warps/scheduling.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>

#include "ptx-jit/warps/convergence.h"
#include "ptx-jit/warps/spin_loops.h"

namespace transom::jit::warps {
namespace {

// The lanes that are sure to be converged at a place: to pass it in the same round, if at all.
struct ConvergedLanes {
  Uniformity uniformity = kWaveUniform;
  const llvm::Value* member_mask = nullptr;  // These too, which have just waited for one another.

  bool operator==(const ConvergedLanes&) const = default;
  bool suffices_for(const ConvergentOp& op) const {
    return uniformity >=
               (llvm::isa_and_nonnull<llvm::Instruction>(op.member_mask) ? kWarpUniform : op.span) ||
           (member_mask != nullptr && member_mask == op.member_mask);
  }
};

void yield_in(const llvm::Cycle* cycle, Stops& stops) {
  for (; cycle != nullptr; cycle = cycle->getParentCycle()) {
    stops.yields.insert(cycle->getEntries().begin(), cycle->getEntries().end());
  }
}

// Once some lanes stop, others can get ahead of them, and must wait at the next collective that they share.
class StopPlanner {
 public:
  StopPlanner(const ControlFlow& flow, const BlockShape& shape, Uniformity wave_uniform,
              bool is_scheduled = false)
      : flow_(flow),
        analysis_(flow, shape, is_scheduled),
        convergence_(flow, analysis_, wave_uniform),
        divergent_(convergence_.find_divergent()) {
    const std::vector<const llvm::Cycle*> spin_loops = find_spin_loops(flow);
    stops_.yields = convergence_.find_premature();
    const auto starves = [&](const llvm::Cycle* loop) {
      return may_starve_lanes(flow, analysis_, *loop, wave_uniform);
    };
    if (divergent_.empty() && stops_.yields.empty() && llvm::none_of(spin_loops, starves)) return;
    for (const BasicBlock* block : Blocks(stops_.yields)) yield_in(flow.cycle_of(block), stops_);
    for (const llvm::Cycle* loop : spin_loops) yield_in(loop, stops_);
    while (propagate()) {
    }
  }

  const Stops& stops() const { return stops_; }

 private:
  ConvergedLanes converged_before(BasicBlock* block) const {
    std::optional<ConvergedLanes> merged;
    for (const BasicBlock* predecessor : llvm::predecessors(block)) {
      const auto found = converged_.find(predecessor);
      if (found == converged_.end()) continue;
      if (!merged) merged = found->second;
      merged->uniformity = std::min(merged->uniformity, found->second.uniformity);
      if (merged->member_mask != found->second.member_mask) merged->member_mask = nullptr;
    }
    const ConvergedLanes converged = merged.value_or(ConvergedLanes());
    if (!stops_.yields.contains(block)) return converged;
    return {.uniformity = std::min(converged.uniformity, convergence_.divergence_above(block))};
  }

  ConvergedLanes converged_after(const ConvergentOp& op) const {
    if (divergent_.contains(op.call)) return {.uniformity = kDivergent};
    if (op.member_mask == nullptr) return {};
    const auto* mask = llvm::dyn_cast<llvm::ConstantInt>(op.member_mask);
    const Uniformity met = mask != nullptr && mask->isMinusOne() ? kWarpUniform : kDivergent;
    return {std::min(met, convergence_.divergence_above(op.call->getParent())), op.member_mask};
  }

  // Returns whether anything changed. Stops are only ever added, so this settles.
  bool propagate() {
    bool changed = false;
    for (BasicBlock* block : flow_.blocks()) {
      ConvergedLanes converged = converged_before(block);
      for (const ConvergentOp& op : convergence_.in(block)) {
        const bool must_wait = divergent_.contains(op.call) || !converged.suffices_for(op);
        if (must_wait && stops_.waits.insert(op.call)) {
          yield_in(flow_.cycle_of(block), stops_);
          changed = true;
        }
        if (stops_.waits.contains(op.call)) converged = converged_after(op);
      }
      const auto [entry, is_new] = converged_.try_emplace(block, converged);
      ConvergedLanes& known = entry->second;
      if (known.member_mask != converged.member_mask) converged.member_mask = nullptr;
      converged.uniformity = std::min(converged.uniformity, known.uniformity);
      changed |= is_new || known != converged;
      known = converged;
    }
    return changed;
  }

  const ControlFlow& flow_;
  const UniformityAnalysis analysis_;
  const ConvergenceAnalysis convergence_;
  const llvm::DenseSet<const llvm::CallInst*> divergent_;
  llvm::DenseMap<const BasicBlock*, ConvergedLanes> converged_;  // At the end of each block.
  Stops stops_;
};

bool may_wait(const llvm::Instruction& instruction) {
  return polls(instruction) || collective_of(instruction) || llvm::isa<llvm::FenceInst>(instruction) ||
         intrinsic_of(&instruction) == llvm::Intrinsic::amdgcn_s_sleep;
}

bool is_convergent(const llvm::Instruction& instruction) {
  return collective_of(instruction).value_or(Collective::kActiveMask) != Collective::kActiveMask;
}

// Plans for the usual shapes of a block if that saves stops, and assumes no more than it takes.
Stops plan_stops(llvm::Function& kernel, Uniformity wave_uniform) {
  const ControlFlow flow(kernel);
  std::optional<std::pair<Stops, BlockShape>> best;
  for (const BlockShape& shape : BlockShape(kernel).guesses(kernel)) {
    const Stops stops = StopPlanner(flow, shape, wave_uniform).stops();
    if (!best || stops.size() < best->first.size()) best.emplace(stops, shape);
    if (stops.size() == 0) break;
  }
  if (!best) return {};
  rely_on(kernel, best->second);
  // That plan took the lanes to be in lockstep, which its own stops make untrue.
  return best->first.size() == 0 ? Stops() : StopPlanner(flow, best->second, wave_uniform, true).stops();
}

// Once calls are jumps, nothing tells which lanes come back to the same place.
Stops stop_everywhere(llvm::Function& kernel) {
  const ControlFlow flow(kernel);
  Stops stops;
  for (const llvm::Cycle* loop : find_spin_loops(flow)) yield_in(loop, stops);
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (may_wait(instruction)) yield_in(flow.cycle_of(instruction.getParent()), stops);
    if (is_convergent(instruction)) stops.waits.insert(llvm::cast<llvm::CallInst>(&instruction));
  }
  return stops;
}

using Functions = llvm::SetVector<llvm::Function*>;

bool calls_any(const llvm::Instruction& instruction, const Functions& functions) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && functions.contains(call->getCalledFunction());
}

// The functions that a kernel still calls, and within which a thread may wait for others.
Functions find_waiting_callees(llvm::Function& kernel) {
  Functions reached;
  reached.insert(&kernel);
  for (size_t next = 0; next < reached.size();) {
    for (const llvm::Instruction& instruction : llvm::instructions(reached[next++])) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      llvm::Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (callee != nullptr && !callee->isDeclaration()) reached.insert(callee);
    }
  }
  reached.remove(&kernel);
  Functions waiting;
  for (llvm::Function* function : reached) {
    if (llvm::any_of(llvm::instructions(function), is_convergent) ||
        (llvm::any_of(llvm::instructions(function), may_wait) &&
         !find_spin_loops(ControlFlow(*function)).empty())) {
      waiting.insert(function);
    }
  }
  for (size_t next = 0; next < waiting.size();) {
    for (llvm::User* call : waiting[next++]->users()) {
      llvm::Function* caller = llvm::cast<llvm::CallInst>(call)->getFunction();
      if (reached.contains(caller)) waiting.insert(caller);
    }
  }
  return waiting;
}

// The calls can stay if whole waves make them, and no function needs a stop.
bool must_merge(llvm::Function& kernel, const Functions& callees, Uniformity wave_uniform) {
  const BlockShape shape(kernel);
  const auto diverges = [&](llvm::Function* function) {
    const ControlFlow flow(*function);
    const UniformityAnalysis analysis(flow, shape);
    const auto is_partial_call = [&](const llvm::Instruction& instruction) {
      return calls_any(instruction, callees) && analysis.of_control(instruction.getParent()) < wave_uniform;
    };
    return llvm::any_of(llvm::instructions(function), is_partial_call) ||
           StopPlanner(flow, shape, wave_uniform).stops().size() != 0;
  };
  return !callees.empty() && (diverges(&kernel) || llvm::any_of(callees, diverges));
}

// Rests on no analysis: every loop yields, and every collective waits.
Stops all_stops(llvm::Function& kernel) {
  if (const Functions callees = find_waiting_callees(kernel); !callees.empty())
    merge_into_kernel(kernel, callees.getArrayRef());
  Stops stops = stop_everywhere(kernel);
  const ControlFlow flow(kernel);
  for (const llvm::Cycle* loop : flow.cycles()) yield_in(loop, stops);
  return stops;
}

Stops find_stops(llvm::Function& kernel, Uniformity wave_uniform) {
  const Functions callees = find_waiting_callees(kernel);
  if (must_merge(kernel, callees, wave_uniform)) {
    merge_into_kernel(kernel, callees.getArrayRef());
    return stop_everywhere(kernel);
  }
  return llvm::any_of(llvm::instructions(kernel), may_wait) ? plan_stops(kernel, wave_uniform) : Stops();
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

Stops choose_stops(llvm::Function& kernel, unsigned wave_size, bool schedules_all) {
  return schedules_all ? all_stops(kernel) : find_stops(kernel, std::countr_zero(wave_size));
}

}  // namespace transom::jit::warps
