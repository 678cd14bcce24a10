// The hardware's own view of the lanes that are running.
#pragma once
#include "ptx-jit/ir/expr.h"

namespace transom::jit::inline ir {

inline constexpr uint32_t kAllLanes = ~0U;

class Wave {
 public:
  Wave(llvm::IRBuilderBase& builder, unsigned size, bool is_mirrored = false)
      : builder_(builder), size_(size), warps_(is_mirrored ? 1 : size / 32) {}

  llvm::IRBuilderBase& builder() const { return builder_; }
  unsigned size() const { return size_; }
  unsigned warps() const { return warps_; }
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
  unsigned warps_;
};

// With the fences that order memory round it.
void create_barrier(llvm::IRBuilderBase& builder, llvm::Intrinsic::ID instruction, llvm::StringRef scope);

// Keeps any of them from being used before all are made. Short of registers, LLVM would otherwise wait for
// each of several gathers in turn.
void issue_together(llvm::MutableArrayRef<Expr> words);
// In vector registers, by one statement that takes no instruction and that LLVM cannot see through.
llvm::SmallVector<Expr> opaque_copies(llvm::ArrayRef<Expr> words);

}  // namespace transom::jit::inline ir
