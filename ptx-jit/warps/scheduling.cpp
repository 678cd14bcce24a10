#include "ptx-jit/warps/scheduling.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "ptx-jit/matrices/placeholders.h"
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

void yield_in(const llvm::Cycle* cycle, Stops& stops) {
  for (; cycle != nullptr; cycle = cycle->getParentCycle()) {
    stops.yields.insert(cycle->getEntries().begin(), cycle->getEntries().end());
  }
}

// Once some lanes stop, others can get ahead of them, and must wait at the next collective that they share.
class StopPlanner {
 public:
  StopPlanner(const ControlFlow& flow, const BlockShape& shape, Level wave_level, bool is_scheduled = false)
      : flow_(flow),
        agreement_(flow, shape, is_scheduled),
        meetings_(flow, agreement_, wave_level),
        scattered_(meetings_.find_scattered()) {
    const std::vector<const llvm::Cycle*> spin_loops = find_spin_loops(flow);
    stops_.yields = meetings_.find_premature();
    const auto starves = [&](const llvm::Cycle* loop) {
      return may_starve_lanes(flow, agreement_, *loop, wave_level);
    };
    if (scattered_.empty() && stops_.yields.empty() && llvm::none_of(spin_loops, starves)) return;
    for (const Block* block : Blocks(stops_.yields)) yield_in(flow.cycle_of(block), stops_);
    for (const llvm::Cycle* loop : spin_loops) yield_in(loop, stops_);
    while (follow_company()) {
    }
  }

  const Stops& stops() const { return stops_; }

 private:
  Company company_before(Block* block) const {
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
    return {.level = std::min(company.level, meetings_.parting_level(block))};
  }

  Company company_after(const Meeting& meeting) const {
    if (scattered_.contains(meeting.call)) return {.level = kLaneLevel};
    if (meeting.members == nullptr) return {};
    const auto* mask = llvm::dyn_cast<llvm::ConstantInt>(meeting.members);
    const Level met = mask != nullptr && mask->isMinusOne() ? kWarpLevel : kLaneLevel;
    return {std::min(met, meetings_.parting_level(meeting.call->getParent())), meeting.members};
  }

  // Returns whether anything changed. Stops are only ever added, so this settles.
  bool follow_company() {
    bool changed = false;
    for (Block* block : flow_.blocks()) {
      Company company = company_before(block);
      for (const Meeting& meeting : meetings_.in(block)) {
        const bool must_wait = scattered_.contains(meeting.call) || !company.suffices_for(meeting);
        if (must_wait && stops_.waits.insert(meeting.call)) {
          yield_in(flow_.cycle_of(block), stops_);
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
  const Agreement agreement_;
  const Meetings meetings_;
  const llvm::DenseSet<const llvm::CallInst*> scattered_;
  llvm::DenseMap<const Block*, Company> companies_;  // At the end of each block.
  Stops stops_;
};

bool may_wait(const llvm::Instruction& instruction) {
  return polls(instruction) || collective_of(instruction) || llvm::isa<llvm::FenceInst>(instruction) ||
         intrinsic_of(&instruction) == llvm::Intrinsic::amdgcn_s_sleep;
}

bool is_meeting(const llvm::Instruction& instruction) {
  return collective_of(instruction).value_or(Collective::kActiveMask) != Collective::kActiveMask;
}

// Plans for the usual shapes of a block if that saves stops, and assumes no more than it takes.
Stops plan_stops(llvm::Function& kernel, Level wave_level) {
  const ControlFlow flow(kernel);
  std::optional<std::pair<Stops, BlockShape>> best;
  for (const BlockShape& shape : BlockShape(kernel).guesses(kernel)) {
    const Stops stops = StopPlanner(flow, shape, wave_level).stops();
    if (!best || stops.size() < best->first.size()) best.emplace(stops, shape);
    if (stops.size() == 0) break;
  }
  if (!best) return {};
  rely_on(kernel, best->second);
  // That plan took the lanes to be in lockstep, which its own stops make untrue.
  return best->first.size() == 0 ? Stops() : StopPlanner(flow, best->second, wave_level, true).stops();
}

// Once calls are jumps, nothing tells which lanes come back to the same place.
Stops stop_everywhere(llvm::Function& kernel) {
  const ControlFlow flow(kernel);
  Stops stops;
  for (const llvm::Cycle* loop : find_spin_loops(flow)) yield_in(loop, stops);
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (may_wait(instruction)) yield_in(flow.cycle_of(instruction.getParent()), stops);
    if (is_meeting(instruction)) stops.waits.insert(llvm::cast<llvm::CallInst>(&instruction));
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
    if (llvm::any_of(llvm::instructions(function), is_meeting) ||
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
bool must_merge(llvm::Function& kernel, const Functions& callees, Level wave_level) {
  const BlockShape shape(kernel);
  const auto parts_lanes = [&](llvm::Function* function) {
    const ControlFlow flow(*function);
    const Agreement agreement(flow, shape);
    const auto is_partial_call = [&](const llvm::Instruction& instruction) {
      return calls_any(instruction, callees) && agreement.of_control(instruction.getParent()) < wave_level;
    };
    return llvm::any_of(llvm::instructions(function), is_partial_call) ||
           StopPlanner(flow, shape, wave_level).stops().size() != 0;
  };
  return !callees.empty() && (parts_lanes(&kernel) || llvm::any_of(callees, parts_lanes));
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

Stops find_stops(llvm::Function& kernel, Level wave_level) {
  const Functions callees = find_waiting_callees(kernel);
  if (must_merge(kernel, callees, wave_level)) {
    merge_into_kernel(kernel, callees.getArrayRef());
    return stop_everywhere(kernel);
  }
  return llvm::any_of(llvm::instructions(kernel), may_wait) ? plan_stops(kernel, wave_level) : Stops();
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

void schedule_threads(llvm::Module& module, const Gpu& gpu, bool schedules_all) {
  const unsigned wave_size = gpu.wave_size;
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) llvm::EliminateUnreachableBlocks(function);
  }
  for (llvm::Function& function : module) {
    if (function.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL) continue;
    const Stops stops =
        schedules_all ? all_stops(function) : find_stops(function, std::countr_zero(wave_size));
    matrices::place_matrices(function, gpu, stops.size() == 0);
    if (stops.size() != 0) build_state_machine(function, stops, wave_size);
  }
}

void expand_collectives(llvm::Module& module, const Gpu& gpu) {
  for (llvm::Function& function : module) {
    matrices::place_matrices(function, gpu, false);
    expand_collectives(function, gpu.wave_size);
  }
}

}  // namespace transom::jit::warps
