#pragma once
#include <llvm/IR/IRBuilder.h>

#include "ptx-jit/ir/divergence.h"

namespace transom::jit::passes {

// Of an offset from a uniform base. The last bit leaves room for a constant to move in or out.
inline constexpr unsigned kOffsetBits = 31;

// The back end would give each address an induction variable of 64 bits, but cannot see through `freeze`.
llvm::Value* hide_from_loops(llvm::IRBuilderBase& builder, llvm::Value* value, const llvm::LoopInfo& loops);
// Of 64 bits. With a sum in the same block, it becomes one instruction.
llvm::Value* emit_wide_product(llvm::IRBuilderBase& builder, llvm::Value* word, bool is_signed,
                               uint32_t factor, const llvm::LoopInfo& loops);

// Takes the divergent addresses of some global accesses. It leaves the old arithmetic in place.
void regroup_addresses(llvm::ArrayRef<llvm::Use*> addresses, Variation& analyses, const Gpu& gpu);

}  // namespace transom::jit::passes
