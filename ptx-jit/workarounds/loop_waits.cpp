// A fence's wait is soft: LLVM drops it if nothing is in flight. But it decides before it has seen what comes
// round a loop (llvm-project#220357). So a wait that an access reaches that way is made hard:
//
//   loop: s_barrier; ds_read; ds_write     =>     loop: s_waitcnt lgkmcnt(0); s_barrier; ds_read; ds_write
#include <llvm/ADT/PostOrderIterator.h>

#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;
using Order = llvm::DenseMap<const MachineBasicBlock*, size_t>;

constexpr llvm::StringLiteral kSoft = "_soft";

// It may say so of too many.
bool counts(llvm::StringRef wait, const MachineInstr& access) {
  if (wait.contains("SAMPLECNT") || wait.contains("BVHCNT") || access.isMetaInstruction()) return false;
  if (access.isCall()) return true;
  const llvm::StringRef name = name_of(access);
  const bool is_lds = name.starts_with("DS_"), is_flat = name.starts_with("FLAT_");
  if (!is_lds && !is_flat && !name.starts_with("GLOBAL_") && !name.starts_with("BUFFER_")) return false;
  if (wait.contains("DSCNT")) return (is_lds || is_flat) && access.mayLoadOrStore();
  if (wait.contains("VSCNT") || wait.contains("STORECNT"))
    return !is_lds && (access.mayStore() || name.contains("_WB"));
  return wait.contains("LOADCNT") ? !is_lds : access.mayLoadOrStore() || !is_lds;
}

// Without passing a wait like it.
bool is_reached_round_loop(const MachineInstr& wait, const Order& order) {
  llvm::DenseSet<std::pair<const MachineBasicBlock*, int>> searched;
  std::vector pending{std::tuple(wait.getParent(), std::next(wait.getReverseIterator()), false)};
  const llvm::StringRef name = name_of(wait);
  while (!pending.empty()) {
    auto [block, next, has_gone_round] = pending.back();
    pending.pop_back();
    for (; next != block->instr_rend() && !next->isIdenticalTo(wait); ++next) {
      if (has_gone_round && counts(name, *next)) return true;
    }
    if (next != block->instr_rend()) continue;
    for (const MachineBasicBlock* before : block->predecessors()) {
      const bool goes_round = has_gone_round || order.lookup(before) >= order.lookup(block);
      if (searched.insert({before, goes_round}).second)
        pending.emplace_back(before, before->instr_rbegin(), goes_round);
    }
  }
  return false;
}

void harden_waits(llvm::MachineFunction& function) {
  Order order;
  for (const MachineBasicBlock* block : llvm::ReversePostOrderTraversal(&function))
    order.try_emplace(block, order.size());
  std::vector<MachineInstr*> waits = instructions_of(function);
  std::erase_if(waits, [&](const MachineInstr* wait) {
    return !name_of(*wait).ends_with(kSoft) || !is_reached_round_loop(*wait, order);
  });
  for (MachineInstr* wait : waits)
    wait->setDesc(opcode_named(function, name_of(*wait).drop_back(kSoft.size()).str()));
}

}  // namespace

llvm::Pass* create_loop_wait_pass(const Gpu& /*gpu*/) {
  return new PassOf<harden_waits>("Keep the waits of fences in loops");
}

}  // namespace transom::jit::workarounds
