// How many lanes agree on each value and branch. LLVM's uniformity knows only whole waves, and so takes
// `threadIdx.x / 32` for a value that differs in every lane.
#pragma once
#include "ptx-jit/warps/collectives.h"
#include "ptx-jit/warps/control_flow.h"

namespace transom::jit::warps {

// Level n: within each aligned group of 2^n lanes, those that run together agree.
using Level = unsigned;
inline constexpr Level kLaneLevel = 0;
inline constexpr Level kWarpLevel = 5;
inline constexpr Level kWaveLevel = 6;

// The shape of the block is unknown until the launch.
enum class Shapes {
  kAny,        // Assumes only that a kernel which never reads threadIdx.y or .z has neither.
  kWholeWarps  // Assumes that blockDim.x is a multiple of 32, and so is what is added to threadIdx.x.
};

class Agreement {
 public:
  Agreement(const ControlFlow& flow, Shapes shapes);

  Level of_branch(const Block* branch) const { return lookup(branch); }
  // The least level of the branches that decide whether a block runs.
  Level of_control(const Block* block) const;
  // As seen from a block, which lanes may reach after different numbers of rounds of a loop.
  Level of_value(const llvm::Value* value, const Block* user) const;

 private:
  Level lookup(const llvm::Value* value) const;
  bool lower_to(const llvm::Value* value, Level level);
  bool visit_branch(Block* branch);
  void spread_branch(Block* branch, Level level);
  Level evaluate(const llvm::Instruction& instruction);
  Level evaluate_call(const llvm::CallInst& call, Level operands) const;
  Level of_index_use(const llvm::Instruction& instruction) const;
  bool derives_index(const llvm::Instruction& instruction) const;
  bool runs_in_one_warp(Block* block) const;

  const ControlFlow& flow_;
  const Shapes shapes_;
  bool has_rows_ = false;                             // Whether the kernel may read threadIdx.y or .z.
  llvm::DenseMap<const llvm::Value*, Level> levels_;  // Of instructions and branches.
  llvm::DenseMap<const Block*, Level> join_levels_;
  llvm::DenseMap<const llvm::Cycle*, Level> exit_levels_;
  llvm::DenseMap<const Block*, Level> control_levels_;
  // Values whose five low bits are the lane's number, and whose others the warp agrees on.
  llvm::DenseSet<const llvm::Value*> indices_;
};

}  // namespace transom::jit::warps
