// Operations that threads perform together. Lowering emits each as a call, so that scheduling can find them
// once LLVM has folded their masks. expand_collectives() then turns them into the hardware's instructions.
#pragma once
#include <llvm/IR/Instructions.h>

#include <optional>

#include "ptx-jit/lower/expr.h"

namespace transom::jit::warps {

using lower::Expr;

inline constexpr uint32_t kAllLanes = ~0U;

// Threads at two different calls meet if these are equal and so are their member masks.
enum class Collective : uint8_t {
  // (members, value, b, c), as in PTX.
  kShuffleUp,
  kShuffleDown,
  kShuffleButterfly,
  kShuffleIndex,
  // (members, value). The result is a mask of members.
  kBallot,
  kMatch32,
  kMatch64,
  // (members, value)
  kAdd,
  kSignedMinimum,
  kUnsignedMinimum,
  kSignedMaximum,
  kUnsignedMaximum,
  kAnd,
  kOr,
  kXor,
  // (members)
  kWarpBarrier,
  kConverge,  // Comes before an .aligned instruction, which the whole warp reaches at the same place.
  // () and (predicate, a word of LDS): all threads of the block. The second counts the true predicates.
  kBlockBarrier,
  kBlockCount,
  kActiveMask,  // (): waits for nobody.
};

constexpr bool is_shuffle(Collective kind) { return kind <= Collective::kShuffleIndex; }
constexpr bool has_members(Collective kind) { return kind <= Collective::kConverge; }
constexpr bool spans_block(Collective kind) {
  return kind == Collective::kBlockBarrier || kind == Collective::kBlockCount;
}

// Every collective returns 32 bits, which are meaningless where it has no result.
Expr emit_collective(llvm::IRBuilderBase& builder, Collective kind, llvm::ArrayRef<Expr> operands = {});
std::optional<Collective> collective_of(const llvm::Value& value);
void expand_collectives(llvm::Function& function, unsigned wave_size);

// The hardware's own view of the lanes that are running.
class Wave {
 public:
  Wave(llvm::IRBuilderBase& builder, unsigned size) : builder_(builder), size_(size) {}

  llvm::IRBuilderBase& builder() const { return builder_; }
  unsigned size() const { return size_; }
  Expr u32(uint32_t value) const { return {builder_, builder_.getInt32(value)}; }
  Expr truth(bool value) const { return {builder_, builder_.getInt1(value)}; }

  Expr lane() const;
  Expr lane_in_warp() const { return size_ == 32 ? lane() : lane() & 31; }
  // As wide as the wave.
  Expr ballot(const Expr& condition) const;
  // The 32 bits that belong to this lane's warp.
  Expr own_half(const Expr& mask) const;
  // From a lane of this lane's warp, which must be running. Values have 32 or 64 bits.
  Expr read(const Expr& value, const Expr& lane_in_warp) const;
  // From lane `lane + offset` of the wave.
  Expr gather(const Expr& value, const Expr& lane, unsigned offset = 0) const;
  // From a lane of the wave, the same for all.
  Expr broadcast(const Expr& value, const Expr& lane) const;
  // From the lane whose number differs in the bits of `flipped`, which is below 32.
  Expr exchange(const Expr& value, uint32_t flipped) const;

 private:
  Expr call(llvm::Intrinsic::ID id, llvm::ArrayRef<llvm::Value*> operands,
            llvm::ArrayRef<llvm::Type*> overloads = {}) const;

  llvm::IRBuilderBase& builder_;
  unsigned size_;
};

// The lane that a shuffle names, and whether it is within the segment.
struct ShuffleSource {
  ShuffleSource(Collective kind, const Expr& lane_in_warp, const Expr& b, const Expr& c);

  Expr lane;
  Expr is_in_range;
};

}  // namespace transom::jit::warps
