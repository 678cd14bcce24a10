// A fence's wait is soft: LLVM drops it if nothing is in flight. But it decides before it has seen what comes
// round a loop (llvm-project#220357). So a wait that an access reaches that way is made hard:
//
//   loop: s_barrier; ds_read; ds_write     =>     loop: s_waitcnt lgkmcnt(0); s_barrier; ds_read; ds_write
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>

#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::MachineBasicBlock;
using llvm::MachineInstr;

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

// The worst that may be in flight since the last wait of one kind.
enum class Access : uint8_t { kNone, kOfThisRound, kOfEarlierRound };

// Adds the waits like this one that such an access reaches. The blocks are in reverse postorder.
void find_reached(const MachineInstr& kind, llvm::ArrayRef<MachineBasicBlock*> blocks,
                  llvm::SetVector<MachineInstr*>& reached) {
  llvm::DenseMap<const MachineBasicBlock*, Access> at_end;
  for (bool changed = true; std::exchange(changed, false);) {
    llvm::DenseSet<const MachineBasicBlock*> passed;
    for (MachineBasicBlock* block : blocks) {
      Access worst = Access::kNone;
      for (const MachineBasicBlock* before : block->predecessors()) {
        if (at_end[before] != Access::kNone)
          worst = std::max(worst, passed.contains(before) ? at_end[before] : Access::kOfEarlierRound);
      }
      for (MachineInstr& instruction : block->instrs()) {
        if (instruction.isIdenticalTo(kind)) {
          if (std::exchange(worst, Access::kNone) == Access::kOfEarlierRound) reached.insert(&instruction);
        } else if (worst == Access::kNone && counts(name_of(kind), instruction)) {
          worst = Access::kOfThisRound;
        }
      }
      changed |= std::exchange(at_end[block], worst) != worst;
      passed.insert(block);
    }
  }
}

void harden_waits(llvm::MachineFunction& function) {
  const auto blocks = llvm::to_vector(llvm::ReversePostOrderTraversal(&function));
  llvm::DenseSet<MachineInstr*, llvm::MachineInstrExpressionTrait> kinds;
  llvm::SetVector<MachineInstr*> reached;
  for (MachineInstr* wait : instructions_of(function)) {
    if (name_of(*wait).ends_with(kSoft) && kinds.insert(wait).second) find_reached(*wait, blocks, reached);
  }
  for (MachineInstr* wait : reached)
    wait->setDesc(opcode_named(function, name_of(*wait).drop_back(kSoft.size()).str()));
}

}  // namespace

llvm::Pass* create_loop_wait_pass(const Gpu& /*gpu*/) {
  return new PassOf<harden_waits>("Keep the waits of fences in loops");
}

}  // namespace transom::jit::workarounds
