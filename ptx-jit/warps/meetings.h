// The collectives of a function, and those whose members lockstep may fail to bring together.
#pragma once
#include "ptx-jit/warps/agreement.h"

namespace transom::jit::warps {

struct Meeting {
  llvm::CallInst* call;
  Collective kind;
  const llvm::Value* members;  // Null for the whole block.
  Level span;                  // The members are within one group of this level.
};

class Meetings {
 public:
  Meetings(const ControlFlow& flow, const Agreement& agreement, Level wave_level);

  llvm::ArrayRef<Meeting> in(const Block* block) const;
  // Those whose members may be at another call, or in another round of a loop.
  llvm::DenseSet<const llvm::CallInst*> find_scattered() const;
  // Where lanes set out for a barrier, while others that it waits for have writes to do before they exit.
  Blocks find_premature() const;
  // The least level of the branches to a block that part lanes which may meet again.
  Level parting_level(Block* block) const;

 private:
  bool splits(Block* branch, const Meeting& meeting) const;
  bool is_balanced(Block* branch, const Meeting& meeting) const;
  std::vector<const Meeting*> find_partners(Block* branch, Block* successor, const Meeting& meeting) const;

  const ControlFlow& flow_;
  const Agreement& agreement_;
  llvm::DenseMap<const Block*, std::vector<Meeting>> meetings_;
  Blocks leading_;  // To any meeting.
};

}  // namespace transom::jit::warps
