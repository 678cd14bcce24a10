// Finds the loops that may be waiting for another thread. In lockstep, such a loop holds back every other
// lane of its wave, and so hangs if one of those is the thread that it waits for.
//
//   while (*(volatile int*)flag == 0) {}                 Spins: its exit depends on a poll.
//   do { old = seen; seen = atomicCAS(p, old, f(old)); }
//   while (seen != old);                                 Does not: some lane succeeds in every round.
#include "ptx-jit/warps/spin_loops.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

namespace transom::jit::warps {
namespace {

using llvm::Instruction;
using llvm::Value;
using namespace llvm::AMDGPUAS;

const Value* without_casts(const Value* value) {
  while (llvm::isa<llvm::BitCastInst, llvm::FreezeInst>(value)) {
    value = llvm::cast<Instruction>(value)->getOperand(0);
  }
  return value;
}

bool is_field_of(const Value* value, const llvm::AtomicCmpXchgInst& swap, unsigned field) {
  const auto* part = llvm::dyn_cast<llvm::ExtractValueInst>(without_casts(value));
  return part != nullptr && part->getAggregateOperand() == &swap && part->getIndices()[0] == field;
}

// Says whether a condition with some outcome shows the fact that is being looked for.
using Evidence = llvm::function_ref<bool(const Value* condition, bool outcome)>;

// A true `a && b`, or a false `a || b`, gives the outcome of both.
bool any_part_shows(const Value* condition, bool outcome, Evidence shows) {
  if (shows(condition, outcome)) return true;
  const auto* both = llvm::dyn_cast<Instruction>(condition);
  if (both == nullptr) return false;
  const auto either_shows = [&](unsigned second) {
    return any_part_shows(both->getOperand(0), outcome, shows) ||
           any_part_shows(both->getOperand(second), outcome, shows);
  };
  if (both->getOpcode() == (outcome ? Instruction::And : Instruction::Or)) return either_shows(1);
  return llvm::isa<llvm::SelectInst>(both) &&
         both->getOperand(outcome ? 2 : 1) == llvm::ConstantInt::getBool(both->getContext(), !outcome) &&
         either_shows(outcome ? 1 : 2);
}

bool holds_in_every_further_round(const ControlFlow& flow, const llvm::Cycle& loop, Evidence shows) {
  return loop.isReducible() && llvm::any_of(loop.blocks(), [&](const BasicBlock* block) {
           const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block->getTerminator());
           if (branch == nullptr || !branch->isConditional()) return false;
           const bool stays_if = loop.contains(branch->getSuccessor(0));
           return stays_if != loop.contains(branch->getSuccessor(1)) &&
                  any_part_shows(branch->getCondition(), stays_if, shows) &&
                  llvm::all_of(llvm::predecessors(loop.getHeader()), [&](const BasicBlock* latch) {
                    return !loop.contains(latch) || flow.dominators().dominates(block, latch);
                  });
         });
}

bool ends_on_success(const ControlFlow& flow, const llvm::Cycle& loop, const llvm::AtomicCmpXchgInst& swap) {
  return holds_in_every_further_round(flow, loop, [&](const Value* condition, bool outcome) {
    if (is_field_of(condition, swap, 1)) return !outcome;
    const auto* comparison = llvm::dyn_cast<llvm::CmpInst>(condition);
    if (comparison == nullptr) return false;
    const auto predicate = outcome ? comparison->getPredicate() : comparison->getInversePredicate();
    const auto compares = [&](unsigned seen, unsigned expected) {
      return is_field_of(comparison->getOperand(seen), swap, 0) &&
             without_casts(comparison->getOperand(expected)) == without_casts(swap.getCompareOperand());
    };
    return (predicate == llvm::CmpInst::ICMP_NE || predicate == llvm::CmpInst::FCMP_UNE ||
            predicate == llvm::CmpInst::FCMP_ONE) &&
           (compares(0, 1) || compares(1, 0));
  });
}

bool expects_last_seen(const llvm::Cycle& loop, const llvm::AtomicCmpXchgInst& swap) {
  const auto is_fresh = [&](const Value* value) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(without_casts(value));
    return is_field_of(value, swap, 0) || (load != nullptr && loop.contains(load->getParent()) &&
                                           load->getPointerOperand() == swap.getPointerOperand());
  };
  const Value* expected = without_casts(swap.getCompareOperand());
  const auto* carried = llvm::dyn_cast<llvm::PHINode>(expected);
  if (carried == nullptr || carried->getParent() != loop.getHeader()) return is_fresh(expected);
  return llvm::all_of(carried->incoming_values(), [&](const llvm::Use& incoming) {
    return !loop.contains(carried->getIncomingBlock(incoming)) || is_fresh(incoming);
  });
}

// Such a loop goes round only when another thread has got ahead, so it never waits.
bool only_retries(const ControlFlow& flow, const llvm::Cycle& loop, const llvm::AtomicCmpXchgInst& swap) {
  return expects_last_seen(loop, swap) && ends_on_success(flow, loop, swap);
}

// Whether a value comes from one that the loop carries from round to round.
bool moves_on(const llvm::Cycle& loop, const Value* value, int depth = 0) {
  if (is_invariant(loop, value) || depth > 8) return false;
  const auto* instruction = llvm::cast<Instruction>(value);
  if (llvm::isa<llvm::PHINode>(instruction)) return instruction->getParent() == loop.getHeader();
  return !instruction->mayReadFromMemory() && llvm::any_of(instruction->operands(), [&](const Value* part) {
    return moves_on(loop, part, depth + 1);
  });
}

// A plain store that no fence orders would race with the swap, but programs do release locks that way.
bool may_empty_slots(const llvm::Function& function, const llvm::AtomicCmpXchgInst& claim) {
  const auto is_fence = [](const Instruction& instruction) {
    return llvm::isa<llvm::FenceInst>(instruction);
  };
  const bool has_fences = llvm::any_of(llvm::instructions(function), is_fence);
  const auto may_overlap = [&](const Value* pointer) {
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    return space == claim.getPointerAddressSpace() || space == FLAT_ADDRESS ||
           claim.getPointerAddressSpace() == FLAT_ADDRESS;
  };
  const Value* empty = claim.getCompareOperand();
  return llvm::any_of(llvm::instructions(function), [&](const Instruction& write) {
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&write)) {
      return may_signal(write) && may_overlap(store->getPointerOperand()) &&
             (has_fences || !store->isSimple() || store->getValueOperand() == empty);
    }
    if (const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&write)) {
      return may_overlap(swap->getPointerOperand()) && swap->getCompareOperand() != empty;
    }
    return llvm::isa<llvm::AtomicRMWInst>(write) ? may_overlap(write.getOperand(0)) : may_signal(write);
  });
}

// Probing a hash table: the loop goes from slot to slot until it claims an empty one. If the kernel never
// empties a slot, then no lane that lockstep holds back could end the loop any sooner.
bool probes_table(const ControlFlow& flow, const llvm::Cycle& loop, const llvm::AtomicCmpXchgInst& swap) {
  const auto* parameter = llvm::dyn_cast<llvm::LoadInst>(swap.getCompareOperand());
  const bool has_one_empty_value =
      parameter != nullptr
          ? parameter->getPointerAddressSpace() == CONSTANT_ADDRESS &&
                llvm::isa<llvm::Argument>(parameter->getPointerOperand()->stripInBoundsConstantOffsets())
          : llvm::isa<llvm::Constant>(swap.getCompareOperand());
  return has_one_empty_value && moves_on(loop, swap.getPointerOperand()) &&
         ends_on_success(flow, loop, swap) && !may_empty_slots(flow.function(), swap);
}

// Whether a value is the drawn number, perhaps with an offset, or passed on by the one lane that drew it.
bool is_drawn(const llvm::Cycle& loop, const Value* value, const llvm::AtomicRMWInst& draw) {
  if (value == &draw || is_invariant(loop, value)) return value == &draw;
  const auto* instruction = llvm::cast<Instruction>(value);
  const auto from = [&](unsigned operand) { return is_drawn(loop, instruction->getOperand(operand), draw); };
  if (collective_of(*instruction) == Collective::kShuffleIndex) {
    const auto* merged = llvm::dyn_cast<llvm::PHINode>(instruction->getOperand(1));
    return merged != nullptr && llvm::is_contained(merged->incoming_values(), &draw);
  }
  if (instruction->getOpcode() == Instruction::Add) {
    return (is_invariant(loop, instruction->getOperand(1)) && from(0)) ||
           (is_invariant(loop, instruction->getOperand(0)) && from(1));
  }
  return llvm::isa<llvm::ZExtInst, llvm::SExtInst, llvm::FreezeInst>(instruction) && from(0);
}

// A work queue: each round moves a counter towards the bound at which the loop ends, whatever others do.
bool draws_from_queue(const ControlFlow& flow, const llvm::Cycle& loop, const llvm::AtomicRMWInst& draw) {
  const auto* step = llvm::dyn_cast<llvm::ConstantInt>(draw.getValOperand());
  const auto undoes = [&](const llvm::User* user) {
    return user != &draw && !is_invariant(loop, user) && may_signal(*llvm::cast<Instruction>(user));
  };
  if (draw.getOperation() != llvm::AtomicRMWInst::Add || step == nullptr || step->isZero() ||
      !is_invariant(loop, draw.getPointerOperand()) ||
      llvm::any_of(draw.getPointerOperand()->users(), undoes)) {
    return false;
  }
  return holds_in_every_further_round(flow, loop, [&](const Value* condition, bool outcome) {
    const auto* comparison = llvm::dyn_cast<llvm::ICmpInst>(condition);
    if (comparison == nullptr || comparison->isEquality()) return false;
    const auto predicate = outcome ? comparison->getPredicate() : comparison->getInversePredicate();
    const bool is_less = llvm::ICmpInst::isLT(predicate) || llvm::ICmpInst::isLE(predicate);
    const unsigned drawn = is_less != step->isNegative() ? 0 : 1;
    return is_drawn(loop, comparison->getOperand(drawn), draw) &&
           is_invariant(loop, comparison->getOperand(1 - drawn));
  });
}

bool needs_nobody(const ControlFlow& flow, const llvm::Cycle& loop, const Instruction& poll) {
  if (const auto* draw = llvm::dyn_cast<llvm::AtomicRMWInst>(&poll))
    return draws_from_queue(flow, loop, *draw);
  const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&poll);
  return swap != nullptr && probes_table(flow, loop, *swap);
}

// Programs also poll with plain loads, which a fence or a sleep keeps nvcc from hoisting.
bool suggests_polling(const Instruction& instruction) {
  return llvm::isa<llvm::FenceInst>(instruction) ||
         intrinsic_of(&instruction) == llvm::Intrinsic::amdgcn_s_sleep;
}

bool may_be_private(unsigned space) { return space == PRIVATE_ADDRESS || space == FLAT_ADDRESS; }

// Follows what the polls in a cycle influence, through values, branches and local memory.
class PollInfluence {
 public:
  PollInfluence(const ControlFlow& flow, const llvm::Cycle& loop) : flow_(flow), loop_(loop) {}

  bool reaches_exit() {
    std::vector<const llvm::LoadInst*> plain_loads;
    bool plain_loads_poll = false;
    bool writes = false;
    for (const BasicBlock* block : loop_.blocks()) {
      for (const Instruction& instruction : *block) {
        const auto* swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction);
        if (swap != nullptr && only_retries(flow_, loop_, *swap)) return false;
        if (polls(instruction) && !needs_nobody(flow_, loop_, instruction)) influenced_.insert(&instruction);
        plain_loads_poll |= suggests_polling(instruction);
        writes |= may_signal(instruction);
        const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
        if (load == nullptr || load->hasMetadata(llvm::LLVMContext::MD_invariant_load)) continue;
        if (may_be_private(load->getPointerAddressSpace())) local_loads_.push_back(load);
        if (load->getPointerAddressSpace() != PRIVATE_ADDRESS) plain_loads.push_back(load);
      }
    }
    for (const llvm::LoadInst* load : plain_loads) {
      // Only another thread can change what this one reads again and again.
      const bool rereads = !writes && is_invariant(loop_, load->getPointerOperand());
      if (plain_loads_poll || rereads) influenced_.insert(load);
    }
    for (size_t index = 0; index < influenced_.size() && !exits_; ++index) follow(*influenced_[index]);
    return exits_;
  }

 private:
  void follow(const Instruction& instruction) {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if ((store != nullptr && may_be_private(store->getPointerAddressSpace())) ||
        (call != nullptr && call->hasFnAttr(kPollsAttribute))) {
      influenced_.insert(local_loads_.begin(), local_loads_.end());
      local_loads_.clear();
    }
    if (instruction.isTerminator()) follow_branch(const_cast<BasicBlock*>(instruction.getParent()));
    for (const llvm::User* user : instruction.users()) {
      const auto* next = llvm::cast<Instruction>(user);
      if (loop_.contains(next->getParent())) influenced_.insert(next);
    }
  }

  void follow_branch(BasicBlock* branch) {
    const BasicBlock* join = flow_.reconvergence_point(branch);
    exits_ = !loop_.contains(join) || llvm::any_of(flow_.region(branch), [&](const BasicBlock* block) {
      return !loop_.contains(block);
    });
    if (exits_) return;
    for (const llvm::PHINode& phi : join->phis()) influenced_.insert(&phi);
    for (const BasicBlock* block : flow_.region(branch)) {
      for (const Instruction& instruction : *block) {
        if (llvm::isa<llvm::PHINode, llvm::StoreInst>(instruction)) influenced_.insert(&instruction);
      }
    }
  }

  const ControlFlow& flow_;
  const llvm::Cycle& loop_;
  llvm::SetVector<const Instruction*> influenced_;
  std::vector<const Instruction*> local_loads_;
  bool exits_ = false;
};

// No lane can pass a barrier of the whole block while another spins, on any GPU.
bool signals_before_barrier(BasicBlock* start) {
  bool signals = false;
  walk_from(start, [&](const BasicBlock* block) {
    for (const Instruction& instruction : *block) {
      const std::optional<Collective> kind = collective_of(instruction);
      signals |= may_signal(instruction);
      if (signals || (kind && spans_block(*kind))) return true;
    }
    return false;
  });
  return signals;
}

// LLVM may split a loop with two back edges into a nest, or move the block that decides to leave out of it.
bool may_part_within(const ControlFlow& flow, const llvm::Cycle& loop, BasicBlock* branch) {
  const auto is_inside = [&](const BasicBlock* block) { return loop.contains(block); };
  const auto signals = [&](const BasicBlock* block) {
    return is_inside(block) && llvm::any_of(*block, may_signal);
  };
  if (llvm::count_if(llvm::predecessors(loop.getHeader()), is_inside) > 1) {
    return llvm::any_of(loop.blocks(), signals);
  }
  return llvm::all_of(llvm::successors(branch), is_inside) && llvm::any_of(flow.region(branch), signals);
}

}  // namespace

bool polls(const Instruction& instruction) {
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction))
    return call->hasFnAttr(kPollsAttribute);
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  if (load != nullptr) return !load->isSimple() && load->getPointerAddressSpace() != PRIVATE_ADDRESS;
  return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction) && !instruction.use_empty();
}

bool may_signal(const Instruction& instruction) {
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    return store->getPointerAddressSpace() != PRIVATE_ADDRESS;
  }
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
    const llvm::Function* callee = call->getCalledFunction();
    return callee != nullptr && !callee->isDeclaration() && call->mayWriteToMemory();
  }
  if (llvm::isa<llvm::ReturnInst>(instruction)) {
    return instruction.getFunction()->getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL;
  }
  return llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction);
}

std::vector<const llvm::Cycle*> find_spin_loops(const ControlFlow& flow) {
  std::vector<const llvm::Cycle*> loops = flow.cycles();
  std::erase_if(loops, [&](const llvm::Cycle* loop) { return !PollInfluence(flow, *loop).reaches_exit(); });
  return loops;
}

bool may_starve_lanes(const ControlFlow& flow, const UniformityAnalysis& analysis, const llvm::Cycle& loop,
                      Uniformity wave_uniform) {
  BasicBlock* header = loop.getHeader();
  for (BasicBlock* branch : flow.branches()) {
    if (analysis.of_branch(branch) >= wave_uniform) continue;
    if (loop.contains(branch) && may_part_within(flow, loop, branch)) return true;
    if (!flow.region(branch).contains(header)) continue;
    for (BasicBlock* successor : llvm::successors(branch)) {
      const bool is_held = flow.abandons(branch, successor, header) ||
                           (!loop.contains(branch) && !flow.side(branch, successor).contains(header));
      if (is_held && signals_before_barrier(successor)) return true;
    }
  }
  return false;
}

}  // namespace transom::jit::warps
