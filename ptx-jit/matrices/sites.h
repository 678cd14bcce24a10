// Where in a function lanes can exchange the parts of a matrix. A matrix instruction and an exchange need
// every lane of the wave, which PTX promises only for the warp, and only at the instruction itself. On a wave
// of 64:
//
//   d = product(...)                            whole: both warps are here
//   if (threadIdx.x < 32) d = product(...)      not whole: the other warp's lanes must be borrowed
#pragma once
#include "ptx-jit/ir/uniformity.h"

namespace transom::jit::matrices {

// The placeholders of matrices and collectives do not.
bool may_change_memory(const llvm::Instruction& instruction);

class Sites {
 public:
  struct Moment {
    unsigned stretch;  // Within one, memory stays the same.
    unsigned order;
  };

  Sites(llvm::Function& function, unsigned wave_size, bool is_in_lockstep);

  // Notes that a block is only entered by all the lanes of a wave together.
  static void mark_as_whole(BasicBlock& block);

  bool may_be_whole() const { return may_be_whole_; }
  const ControlFlow& flow() const { return flow_; }
  // Of a tile, a load or any other instruction that was there at first.
  Moment moment_of(const llvm::Value* value) const { return moments_.lookup(value); }
  llvm::Instruction* last_of(llvm::ArrayRef<llvm::Value*> instructions) const;
  // Whether a row of the block has a multiple of these threads. If the shape is open, the code then relies on
  // that.
  bool has_rows_of(unsigned threads) const;
  bool has_warps_in_rows() const { return has_rows_of(32); }
  // Whether every lane of the wave runs a block, if any does.
  bool is_whole(const BasicBlock* block) const;
  bool is_whole_with_predecessors(const BasicBlock* block) const;
  // The same at a matrix instruction, where at least its warp is.
  bool is_whole_at(const llvm::Instruction& instruction) const;
  bool is_uniform(const llvm::Value* value, const BasicBlock* user) const;
  bool is_invariant(const llvm::Value* value, const BasicBlock* user) const;

  // Where to exchange values for a use at `needed`: in front of as many loops as they allow.
  llvm::Instruction* before_loops(llvm::Instruction* needed, llvm::ArrayRef<llvm::Value*> values) const;
  // Where to exchange a value that exists from `made` on: as late as possible, but in no further loop.
  llvm::Instruction* after_loops(llvm::Instruction* made, const llvm::Use& use) const;

 private:
  void find_guarded_blocks(BasicBlock* start);
  bool goes_with_matrices(const BasicBlock* block) const;

  llvm::Function& function_;
  const ControlFlow flow_;
  BlockShape shape_;
  const UniformityAnalysis analysis_;
  const Uniformity wave_uniform_;
  bool may_be_whole_;
  llvm::SetVector<const BasicBlock*> with_matrices_;
  llvm::DenseSet<const BasicBlock*> guarded_;  // Whole, as a check at run time has shown.
  llvm::DenseMap<const llvm::Value*, Moment> moments_;
};

}  // namespace transom::jit::matrices
