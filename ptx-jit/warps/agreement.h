// How many lanes agree on each value and branch. LLVM's uniformity knows only whole waves, and so takes
// `threadIdx.x / 32` for a value that differs in every lane.
#pragma once
#include "ptx-jit/warps/block_shape.h"
#include "ptx-jit/warps/collectives.h"
#include "ptx-jit/warps/control_flow.h"

namespace transom::jit::warps {

// Level n: within each aligned group of 2^n lanes, those that run together agree.
using Level = unsigned;
inline constexpr Level kLaneLevel = 0;
inline constexpr Level kWarpLevel = 5;
inline constexpr Level kWaveLevel = 6;

class Agreement {
 public:
  // Under a scheduler, lanes that run together now may have run an earlier instruction at different times.
  Agreement(const ControlFlow& flow, const BlockShape& shape, bool is_scheduled = false);

  Level of_branch(const Block* branch) const { return lookup(branch); }
  // The least level of the branches that decide whether a block runs.
  Level of_control(const Block* block) const;
  // As seen from a block, which lanes may reach after different numbers of rounds of a loop.
  Level of_value(const llvm::Value* value, const Block* user) const;
  // An index has the lane's number in its five low bits, and the warp agrees on the others.
  bool is_index(const llvm::Value* value, const llvm::Instruction& user) const;

 private:
  using Steps = std::array<uint64_t, 3>;

  Level lookup(const llvm::Value* value) const;
  bool lower_to(const llvm::Value* value, Level level);
  bool visit_branch(Block* branch);
  void spread_branch(Block* branch, Level level);
  Level of_exits(const Block* definition, const Block* user) const;
  Level evaluate(const llvm::Instruction& instruction) const;
  Level evaluate_call(const llvm::CallInst& call, Level operands) const;
  std::optional<Level> lowest_lane_bit(const llvm::Value* index, const llvm::Instruction& user) const;
  Level of_index_use(const llvm::Instruction& instruction) const;
  Level of_row_index(int axis) const;
  bool is_whole_warps(const llvm::Value* offset, const llvm::Instruction& user) const;
  std::optional<Steps> steps_of(const llvm::Value* value, const llvm::Instruction& user, int depth = 0) const;
  bool is_flattened_index(const llvm::Instruction& instruction) const;
  bool derives_index(const llvm::Instruction& instruction) const;
  bool runs_in_one_warp(Block* block) const;

  const ControlFlow& flow_;
  const BlockShape shape_;
  const bool is_scheduled_;
  llvm::DenseMap<const llvm::Value*, Level> levels_;  // Of instructions and branches.
  llvm::DenseMap<const Block*, Level> join_levels_;
  llvm::DenseMap<const llvm::Cycle*, Level> exit_levels_;
  llvm::DenseMap<const Block*, Level> control_levels_;
  llvm::DenseSet<const llvm::Value*> plain_;  // Found not to be indices.
};

}  // namespace transom::jit::warps
