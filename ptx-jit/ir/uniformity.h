// Uniformity analysis: for each value and branch, the size of the groups of lanes in which it cannot diverge.
// LLVM's own analysis knows only "the whole wave" and "divergent". Scheduling and matrices need the steps
// between, because two warps share a wave of 64 lanes, and programs work in tiles within a warp:
//
//   blockIdx.x            6   uniform in the wave
//   threadIdx.x / 32      5   uniform in each warp, if rows are whole warps
//   threadIdx.x & ~7      3   uniform in each tile of 8
//   threadIdx.x           0   divergent
//
// Everything starts as uniform, and is lowered until nothing changes. A divergent branch lowers the phis at
// which its sides join, and the values that leave a loop which lanes may leave in different rounds.
#pragma once
#include "ptx-jit/ir/block_shape.h"
#include "ptx-jit/ir/collectives.h"
#include "ptx-jit/ir/control_flow.h"

namespace transom::jit::inline ir {

inline constexpr unsigned kLaneBits = 5;  // Of a lane's number within its warp.

// n: within each aligned group of 2^n lanes, the converged ones have the same value.
using Uniformity = unsigned;
inline constexpr Uniformity kDivergent = 0;
inline constexpr Uniformity kWarpUniform = kLaneBits;
inline constexpr Uniformity kWaveUniform = kLaneBits + 1;

class UniformityAnalysis {
 public:
  // Under a scheduler, lanes that run together now may have run an earlier instruction at different times.
  UniformityAnalysis(const ControlFlow& flow, const BlockShape& shape, bool is_scheduled = false);

  Uniformity of_branch(const BasicBlock* branch) const { return lookup(branch); }
  // The least uniformity of the branches that decide whether a block runs.
  Uniformity of_control(const BasicBlock* block) const;
  // As seen from a block, which lanes may reach after different numbers of rounds of a loop.
  Uniformity of_value(const llvm::Value* value, const BasicBlock* user) const;
  // An index has the lane's number in its five low bits, and the others are uniform in the warp.
  bool is_index(const llvm::Value* value, const llvm::Instruction& user) const;

 private:
  using Steps = std::array<uint64_t, 3>;

  Uniformity lookup(const llvm::Value* value) const;
  bool lower_to(const llvm::Value* value, Uniformity uniformity);
  bool visit_branch(BasicBlock* branch);
  void spread_branch(BasicBlock* branch, Uniformity uniformity);
  Uniformity of_exits(const BasicBlock* definition, const BasicBlock* user) const;
  Uniformity evaluate(const llvm::Instruction& instruction) const;
  Uniformity evaluate_call(const llvm::CallInst& call, Uniformity operands) const;
  std::optional<Uniformity> lowest_lane_bit(const llvm::Value* index, const llvm::Instruction& user) const;
  Uniformity of_index_use(const llvm::Instruction& instruction) const;
  Uniformity of_row_index(int axis) const;
  bool is_whole_warps(const llvm::Value* offset, const llvm::Instruction& user) const;
  std::optional<Steps> steps_of(const llvm::Value* value, const llvm::Instruction& user, int depth = 0) const;
  bool is_flattened_index(const llvm::Instruction& instruction) const;
  bool derives_index(const llvm::Instruction& instruction) const;
  bool runs_in_one_warp(BasicBlock* block) const;

  const ControlFlow& flow_;
  const BlockShape shape_;
  const bool is_scheduled_;
  llvm::DenseMap<const llvm::Value*, Uniformity> values_;  // Of instructions and branches.
  llvm::DenseMap<const BasicBlock*, Uniformity> joins_;
  llvm::DenseMap<const llvm::Cycle*, Uniformity> exits_;
  llvm::DenseMap<const BasicBlock*, Uniformity> control_;
  llvm::DenseSet<const llvm::Value*> plain_;  // Found not to be indices.
};

}  // namespace transom::jit::inline ir
