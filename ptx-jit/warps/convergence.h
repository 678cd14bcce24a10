// Convergence analysis: finds the collectives that lockstep execution would get wrong.
//
// LLVM makes lanes reconverge so that, in each round of a loop, a block runs once, with all the lanes that
// reach it. PTX lets the lanes of one member mask arrive at different calls of the same kind:
//
//   if (lane < 16) a = shfl(all, x, 31);     Divergent: the low half must wait for the high half's call.
//   else           b = shfl(all, y, 0);
//
//   if (lane < 16) a = shfl(0xffff, x, 0);   Not divergent: no other call has the mask, so all its lanes are
//   here.
#pragma once
#include "ptx-jit/ir/uniformity.h"

namespace transom::jit::warps {

// A call of a collective, which needs the lanes of its member mask to have converged.
struct ConvergentOp {
  llvm::CallInst* call;
  Collective kind;
  const llvm::Value* member_mask;  // Null for the whole block.
  Uniformity span;                 // The mask lies within one aligned group of 2^span lanes.
};

class ConvergenceAnalysis {
 public:
  ConvergenceAnalysis(const ControlFlow& flow, const UniformityAnalysis& analysis, Uniformity wave_uniform);

  llvm::ArrayRef<ConvergentOp> in(const BasicBlock* block) const;
  // The calls at which a lane of the mask may be missing: at another call, or in another round of a loop.
  llvm::DenseSet<const llvm::CallInst*> find_divergent() const;
  // Where lanes set out for a barrier, while others that it waits for have writes to do before they exit.
  Blocks find_premature() const;
  // The least uniformity of the branches above a block whose sides both lead to a convergent operation.
  Uniformity divergence_above(BasicBlock* block) const;

 private:
  bool splits(BasicBlock* branch, const ConvergentOp& op) const;
  bool is_balanced(BasicBlock* branch, const ConvergentOp& op) const;
  std::vector<const ConvergentOp*> find_partners(BasicBlock* branch, BasicBlock* successor,
                                                 const ConvergentOp& op) const;

  const ControlFlow& flow_;
  const UniformityAnalysis& analysis_;
  llvm::DenseMap<const BasicBlock*, std::vector<ConvergentOp>> ops_;
  Blocks leading_;  // To any convergent operation.
};

}  // namespace transom::jit::warps
