// Cuts a kernel at its stops, and puts the pieces in one loop. In each round every lane that can go on runs
// from its stop to its next one:
//
//   do {
//     goes_on = state != finished && (not waiting || the members of its collective are waiting too)
//     if (goes_on) { perform the collective, if any; switch (state) { ... } }
//   } while (any lane has not finished)
//
// The whole wave leaves the loop at once, so LLVM cannot move a lane's last piece, which may release a lock,
// behind it. Code that no stop leads to stays in front of the loop.
#include <llvm/ADT/BitVector.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <map>

#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/warps/scheduling.h"
#include "support/text.h"

namespace transom::jit::warps {
namespace {

using llvm::AllocaInst;
using llvm::Instruction;

// A lane's state is the number of its stop, from one. Its reason is zero unless it waits at a collective.
constexpr uint32_t kFinished = 0;
constexpr uint32_t reason_for(Collective kind) { return static_cast<uint32_t>(kind) + 1; }

// Each bypass joins all live values once more, and LLVM takes minutes to structure many such joins.
constexpr size_t kMaxBypasses = 12;

class StateMachine {
 public:
  StateMachine(llvm::Function& function, unsigned wave_size)
      : function_(function), builder_(function.getContext()), wave_(builder_, wave_size) {}

  void build(const Stops& stops) {
    state_ = new_variable(builder_.getInt32Ty());
    reason_ = new_variable(builder_.getInt32Ty());
    member_mask_ = new_variable(builder_.getInt32Ty());
    result_ = new_variable(builder_.getInt32Ty());
    for (BasicBlock* block : stops.yields) cut_before(&*block->getFirstNonPHIIt());
    for (llvm::CallInst* call : stops.waits) {
      cut_at_collective(stops.waits.size() <= kMaxBypasses ? *bypass_if_complete(*call) : *call);
    }
    cut_entries();
    find_ends();
    carry_live_values();
    close_loop();
    llvm::DominatorTree dominators(function_);
    llvm::PromoteMemToReg(variables_, dominators);
  }

 private:
  // An edge that will go through the loop. At an end of the function there is nothing to resume.
  struct Cut {
    Instruction* jump;
    BasicBlock* resume;
    std::optional<Collective> waits_for;
  };

  // Holds a value while its lane is stopped. Values that are live at different stops share one.
  struct Slot {
    AllocaInst* variable;
    llvm::BitVector cuts;
  };

  AllocaInst* new_variable(llvm::Type* type) {
    llvm::IRBuilder<> entry(&function_.getEntryBlock().front());
    return variables_.emplace_back(entry.CreateAlloca(type));
  }
  Expr load(AllocaInst* variable) {
    return {builder_, builder_.CreateLoad(variable->getAllocatedType(), variable)};
  }
  void store(AllocaInst* variable, const Expr& value) { builder_.CreateStore(value.ir(), variable); }
  void forget(AllocaInst* variable) {
    builder_.CreateStore(llvm::PoisonValue::get(variable->getAllocatedType()), variable);
  }
  BasicBlock* new_block(const char* name) {
    return BasicBlock::Create(function_.getContext(), name, &function_);
  }

  Cut& cut_before(Instruction* first) {
    BasicBlock* before = first->getParent();
    BasicBlock* resume = before->splitBasicBlock(first, "resume");
    return cuts_.emplace_back(Cut{before->getTerminator(), resume});
  }

  // Members that are all there already need not stop. Returns the call for those that are not.
  llvm::CallInst* bypass_if_complete(llvm::CallInst& call) {
    builder_.SetInsertPoint(&call);
    const Expr absent = ~wave_.ballot(wave_.truth(true));
    const Expr missing = has_member_mask(collective_of(call).value())
                             ? wave_.own_half(absent) & absent.with(call.getArgOperand(0))
                             : absent;
    Instruction* complete = nullptr;
    Instruction* incomplete = nullptr;
    llvm::SplitBlockAndInsertIfThenElse((missing == 0).ir(), &call, &complete, &incomplete);
    builder_.SetInsertPoint(&call);
    llvm::PHINode* result = builder_.CreatePHI(call.getType(), 2);
    call.replaceAllUsesWith(result);
    Instruction* at_once = call.clone();
    at_once->insertBefore(complete->getIterator());
    call.moveBefore(incomplete->getIterator());
    result->addIncoming(at_once, complete->getParent());
    result->addIncoming(&call, incomplete->getParent());
    return &call;
  }

  // The loop performs the collective, so that lanes from different calls take part in the same one.
  void cut_at_collective(llvm::CallInst& call) {
    Cut& cut = cut_before(&call);
    cut.waits_for = collective_of(call);
    builder_.SetInsertPoint(cut.jump);
    std::vector<AllocaInst*>& variables = operands_[*cut.waits_for];
    for (const auto [index, operand] : llvm::enumerate(call.args())) {
      if (index == variables.size()) {
        variables.push_back(index == 0 && has_member_mask(*cut.waits_for) ? member_mask_
                                                                          : new_variable(operand->getType()));
      }
      builder_.CreateStore(operand, variables[index]);
    }
    builder_.SetInsertPoint(&call);
    call.replaceAllUsesWith(load(result_).ir());
    call.eraseFromParent();
  }

  // The loop must have one entry, so every edge into it becomes a stop too.
  void cut_entries() {
    Blocks resumes;
    for (const Cut& cut : cuts_) resumes.insert(cut.resume);
    inside_ = walk_from(resumes.getArrayRef(), [](const BasicBlock*) { return false; });
    let_idle_lanes_leave();
    for (BasicBlock* block : Blocks(inside_)) {
      Blocks outside(llvm::pred_begin(block), llvm::pred_end(block));
      outside.remove_if([&](BasicBlock* predecessor) { return inside_.contains(predecessor); });
      if (outside.empty() || resumes.contains(block)) continue;
      BasicBlock* entry = llvm::SplitBlockPredecessors(block, outside.getArrayRef(), "");
      inside_.insert(cut_before(entry->getTerminator()).resume);
    }
  }

  // Lanes that return at once need not enter the loop, and so what follows their branch dominates it.
  void let_idle_lanes_leave() {
    Blocks stopping;
    for (const Cut& cut : cuts_) stopping.insert(cut.jump->getParent());
    for (BasicBlock* block : walk_back_from(stopping)) {
      if (inside_.contains(block)) continue;
      for (unsigned index = 0; index < llvm::succ_size(block); ++index) {
        BasicBlock* successor = block->getTerminator()->getSuccessor(index);
        if (!llvm::isa<llvm::ReturnInst>(successor->front())) continue;
        if (early_exit_ == nullptr) {
          early_exit_ = new_block("leave");
          llvm::ReturnInst::Create(function_.getContext(), early_exit_);
        }
        block->getTerminator()->setSuccessor(index, early_exit_);
      }
    }
    llvm::EliminateUnreachableBlocks(function_);
  }

  void find_ends() {
    for (BasicBlock& block : function_) {
      auto* end = llvm::dyn_cast<llvm::ReturnInst>(block.getTerminator());
      if (end == nullptr || &block == early_exit_) continue;
      builder_.SetInsertPoint(end);
      cuts_.push_back({builder_.CreateUnreachable(), nullptr});
      end->eraseFromParent();
    }
  }

  llvm::BitVector cuts_crossed_by(Instruction& value,
                                  const llvm::DenseMap<BasicBlock*, size_t>& numbers) const {
    llvm::BitVector crossed(cuts_.size());
    for (BasicBlock* block : entered_alive(value)) {
      if (const auto found = numbers.find(block); found != numbers.end()) crossed.set(found->second);
    }
    return crossed;
  }

  // A value from before the loop that every lane has computed can stay as it is.
  void carry_live_values() {
    const llvm::DominatorTree dominators(function_);
    llvm::DenseMap<BasicBlock*, size_t> numbers;
    BasicBlock* common = nullptr;
    for (const auto [index, cut] : llvm::enumerate(cuts_)) {
      if (cut.resume != nullptr) numbers[cut.resume] = index;
      BasicBlock* from = cut.jump->getParent();
      if (inside_.contains(from)) continue;
      common = common != nullptr ? dominators.findNearestCommonDominator(common, from) : from;
    }
    std::vector<std::pair<Instruction*, llvm::BitVector>> carried;
    for (BasicBlock& block : function_) {
      if (dominators.dominates(&block, common)) continue;
      for (Instruction& value : block) {
        llvm::BitVector crossed = cuts_crossed_by(value, numbers);
        if (crossed.any()) carried.emplace_back(&value, std::move(crossed));
      }
    }
    for (const auto& [value, crossed] : carried) carry(*value, crossed);
  }

  void carry(Instruction& value, const llvm::BitVector& crossed) {
    auto slot = llvm::find_if(slots_, [&](const Slot& candidate) {
      return candidate.variable->getAllocatedType() == value.getType() && !candidate.cuts.anyCommon(crossed);
    });
    if (slot == slots_.end()) slot = slots_.insert(slot, {new_variable(value.getType()), {}});
    slot->cuts |= crossed;
    AllocaInst* home = variables_.emplace_back(llvm::DemoteRegToStack(value));
    for (const unsigned index : crossed.set_bits()) {
      builder_.SetInsertPoint(cuts_[index].jump);
      store(slot->variable, load(home));
      builder_.SetInsertPoint(&cuts_[index].resume->front());
      store(home, load(slot->variable));
    }
  }

  // Forgetting what the stop does not need frees its registers on the way there.
  void stop_at(size_t index, BasicBlock* target) {
    const Cut& cut = cuts_[index];
    builder_.SetInsertPoint(cut.jump);
    store(state_, wave_.u32(cut.resume != nullptr ? index + 1 : kFinished));
    store(reason_, wave_.u32(cut.waits_for ? reason_for(*cut.waits_for) : 0));
    for (const auto& [kind, variables] : operands_) {
      for (AllocaInst* variable : variables) {
        if (kind != cut.waits_for && variable != member_mask_) forget(variable);
      }
    }
    if (!cut.waits_for || !has_member_mask(*cut.waits_for)) store(member_mask_, wave_.u32(0));
    for (const Slot& slot : slots_) {
      if (!slot.cuts.test(index)) forget(slot.variable);
    }
    builder_.CreateBr(target);
    cut.jump->eraseFromParent();
  }

  void close_loop() {
    BasicBlock* round = new_block("round");
    builder_.SetInsertPoint(round);
    // Emits nothing, but keeps LLVM from copying this block to make a second way into the loop.
    builder_.CreateIntrinsic(llvm::Intrinsic::amdgcn_wave_barrier, {});
    const Expr state = load(state_);
    const Expr reason = load(reason_);
    const Expr goes_on = choose_lanes(state, reason);
    forget(result_);
    for (const auto& [kind, variables] : operands_) {
      when(goes_on & (reason == reason_for(kind)), [&] {
        llvm::SmallVector<Expr> operands;
        for (AllocaInst* variable : variables) operands.push_back(load(variable));
        store(result_, emit_collective(builder_, kind, operands));
      });
    }
    BasicBlock* round_end = new_block("round.end");
    llvm::SwitchInst* dispatch = builder_.CreateSwitch(select(goes_on, state, kFinished).ir(), round_end);
    for (const auto [index, cut] : llvm::enumerate(cuts_)) {
      if (cut.resume != nullptr) dispatch->addCase(builder_.getInt32(index + 1), cut.resume);
      stop_at(index, inside_.contains(cut.jump->getParent()) ? round_end : round);
    }

    builder_.SetInsertPoint(round_end);
    BasicBlock* finish = new_block("finish");
    builder_.CreateCondBr((wave_.ballot(load(state_) != kFinished) != 0).ir(), round, finish);
    builder_.SetInsertPoint(finish);
    builder_.CreateRetVoid();
  }

  void when(const Expr& condition, llvm::function_ref<void()> then) {
    BasicBlock* taken = new_block("");
    BasicBlock* after = new_block("");
    builder_.CreateCondBr(condition.ir(), taken, after);
    builder_.SetInsertPoint(taken);
    then();
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }

  Expr choose_lanes(const Expr& state, const Expr& reason) {
    if (operands_.empty()) return wave_.truth(true);
    const Expr is_alive = state != kFinished;
    const Expr at_block_barrier = reason >= reason_for(Collective::kBlockBarrier);
    Expr goes_on = is_alive & (reason == 0);
    if (has_member_mask(operands_.begin()->first)) {
      goes_on = release_warp_waits(state, reason, goes_on, (reason != 0) & ~at_block_barrier);
    }
    // The hardware's barrier stops the whole wave, and counts it once.
    if (spans_block(operands_.rbegin()->first)) {
      goes_on = goes_on | (at_block_barrier & (wave_.ballot(is_alive & ~at_block_barrier) == 0));
    }
    return goes_on;
  }

  Expr release_warp_waits(const Expr& state, const Expr& reason, const Expr& is_free,
                          const Expr& is_waiting) {
    const auto in_warp = [&](const Expr& condition) { return wave_.own_half(wave_.ballot(condition)); };
    AllocaInst* goes_on = new_variable(builder_.getInt1Ty());
    store(goes_on, is_free);
    when(wave_.ballot(is_waiting) != 0, [&] {
      const Expr member_mask = load(member_mask_);
      const Expr peers =
          emit_collective(builder_, Collective::kMatch64,
                          {wave_.u32(kAllLanes), reason.resize(64) << 32 | member_mask.resize(64)});
      const Expr has_converged = (member_mask & in_warp(state != kFinished) & ~peers) == 0;
      store(goes_on, is_free | (is_waiting & has_converged));
      // Programs name members that never come. Rather than hang, a warp that is stuck goes on from its
      // earliest collective, as it would have in lockstep.
      when(is_waiting & (in_warp(load(goes_on)) == 0), [&] {
        const Expr waiting = emit_collective(builder_, Collective::kActiveMask);
        store(goes_on, state == emit_collective(builder_, Collective::kUnsignedMinimum, {waiting, state}));
      });
    });
    return load(goes_on);
  }

  llvm::Function& function_;
  llvm::IRBuilder<> builder_;
  const Wave wave_;
  std::vector<Cut> cuts_;
  std::vector<Slot> slots_;
  Blocks inside_;
  BasicBlock* early_exit_ = nullptr;

  // Each lane's own. They end up in registers.
  std::vector<AllocaInst*> variables_;
  AllocaInst* state_ = nullptr;
  AllocaInst* reason_ = nullptr;
  AllocaInst* member_mask_ = nullptr;
  AllocaInst* result_ = nullptr;
  std::map<Collective, std::vector<AllocaInst*>> operands_;
};

}  // namespace

void build_state_machine(llvm::Function& function, const Stops& stops, unsigned wave_size) {
  StateMachine(function, wave_size).build(stops);
  // For whoever reads the IR.
  function.addFnAttr("transom-stops", text("{} yields, {} waits", stops.yields.size(), stops.waits.size()));
}

}  // namespace transom::jit::warps
