// Operations that threads perform together. Lowering emits each as a call, so that scheduling can find them
// once LLVM has folded their masks. expand_collectives() then turns them into the hardware's instructions.
#pragma once
#include <llvm/IR/Instructions.h>

#include <optional>

#include "ptx-jit/ir/wave.h"

namespace transom::jit::inline ir {

// Threads at two different calls synchronise with each other if these are equal and so are their member
// masks.
enum class Collective : uint8_t {
  // (member mask, value, b, c), as in PTX.
  kShuffleUp,
  kShuffleDown,
  kShuffleButterfly,
  kShuffleIndex,
  // (member mask, value). The result is a part of the member mask.
  kBallot,
  kMatch32,
  kMatch64,
  // (member mask, value)
  kAdd,
  kSignedMinimum,
  kUnsignedMinimum,
  kSignedMaximum,
  kUnsignedMaximum,
  kAnd,
  kOr,
  kXor,
  // (member mask)
  kWarpBarrier,
  kConverge,  // Comes before an .aligned instruction, which the whole warp reaches at the same place.
  // () and (predicate, a word of LDS): all threads of the block. The second counts the true predicates.
  kBlockBarrier,
  kBlockCount,
  kWaveBarrier,  // (): both warps of a wave. It is scheduled as those two are.
  kActiveMask,   // (): waits for nobody.
};

constexpr bool is_shuffle(Collective kind) { return kind <= Collective::kShuffleIndex; }
constexpr bool has_member_mask(Collective kind) { return kind <= Collective::kConverge; }
constexpr bool spans_block(Collective kind) {
  return kind >= Collective::kBlockBarrier && kind <= Collective::kWaveBarrier;
}

// Every collective returns 32 bits, which are meaningless where it has no result.
Expr emit_collective(llvm::IRBuilderBase& builder, Collective kind, llvm::ArrayRef<Expr> operands = {});
std::optional<Collective> collective_of(const llvm::Value& value);

// The lane that a shuffle names, and whether it is within the segment.
struct ShuffleSource {
  ShuffleSource(Collective kind, const Expr& lane_in_warp, const Expr& b, const Expr& c);

  Expr lane;
  Expr is_in_range;
};

}  // namespace transom::jit::inline ir
