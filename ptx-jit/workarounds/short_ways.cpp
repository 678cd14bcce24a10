// LLVM counts wait states back along the first way that it finds to a block, although another may be shorter,
// and it counts a branch that comes after the one that was taken. This adds what the shortest way lacks:
//
//   v0 = mfma;  if (c) { a; b; c } else { d };  s_nop 6;  use v0   =>   ...;  s_nop 6;  s_nop 1;  use v0
#include <llvm/CodeGen/ScheduleHazardRecognizer.h>

#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

bool conflict(const MachineInstr& first, const MachineInstr& second) {
  const llvm::TargetRegisterInfo* registers = first.getMF()->getSubtarget().getRegisterInfo();
  return llvm::any_of(first.operands(), [&](const llvm::MachineOperand& operand) {
    return operand.isReg() && operand.getReg() &&
           (second.modifiesRegister(operand.getReg(), registers) ||
            (operand.isDef() && second.readsRegister(operand.getReg(), registers)));
  });
}

// LLVM knows the rules, so it is asked about the two side by side.
unsigned needed_between(const MachineInstr& first, MachineInstr& second,
                        llvm::ScheduleHazardRecognizer& hazards) {
  MachineInstr* copy = second.getMF()->CloneMachineInstr(&first);
  second.getParent()->insert(second.getIterator(), copy);
  const unsigned needed = hazards.PreEmitNoops(&second);
  copy->eraseFromBundle();
  return needed;
}

// Returns how many that makes.
unsigned pad(MachineInstr& place, unsigned states, unsigned needed) {
  constexpr unsigned kLongestNop = 8;
  for (unsigned left = needed - std::min(states, needed); left != 0; left -= std::min(left, kLongestNop))
    insert_before(place, "S_NOP").addImm(std::min(left, kLongestNop) - 1);
  return std::max(states, needed);
}

void protect_later_blocks(MachineInstr& first, llvm::ScheduleHazardRecognizer& hazards) {
  const unsigned longest = has_name(first, {"V_MFMA"}) ? 20 : 5;
  llvm::SmallDenseMap<MachineBasicBlock*, unsigned> shortest;
  llvm::SmallVector<MachineBasicBlock*> pending;
  const auto reach = [&](MachineBasicBlock* block, unsigned states) {
    if (block == nullptr || states >= shortest.lookup_or(block, longest)) return;
    shortest[block] = states;
    pending.push_back(block);
  };
  const auto follow = [&](MachineBasicBlock& block, MachineBasicBlock::instr_iterator next, unsigned states,
                          bool is_later) {
    for (; next != block.instr_end() && states < longest; ++next) {
      if (is_later && least_wait_states(*next) != 0 && conflict(first, *next))
        states = pad(*next, states, needed_between(first, *next, hazards));
      states += least_wait_states(*next);
      if (next->isBranch() && next->getOperand(0).isMBB()) reach(next->getOperand(0).getMBB(), states);
      if (next->isBarrier()) return;
    }
    reach(block.getNextNode(), states);
  };
  follow(*first.getParent(), std::next(first.getIterator()), 0, false);
  while (!pending.empty()) {
    MachineBasicBlock* block = pending.pop_back_val();
    follow(*block, block->instr_begin(), shortest[block], true);
  }
}

void wait_along_short_ways(llvm::MachineFunction& function) {
  const std::unique_ptr<llvm::ScheduleHazardRecognizer> hazards(
      function.getSubtarget().getInstrInfo()->CreateTargetPostRAHazardRecognizer(function));
  for (MachineInstr* first : instructions_of(function)) {
    if (least_wait_states(*first) != 0 && !first->isTerminator() && !first->isCall())
      protect_later_blocks(*first, *hazards);
  }
}

}  // namespace

llvm::Pass* create_short_way_pass(const Gpu& /*gpu*/) {
  return new PassOf<wait_along_short_ways>("Count wait states along the shortest ways");
}

}  // namespace transom::jit::workarounds
