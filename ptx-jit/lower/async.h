// What the asynchronous copies share.
#pragma once
#include "ptx-jit/lower/context.h"
#include "transom/tensor_abi.h"

namespace transom::jit::lower {

// `step` is 1 or a multiple of 4, and both places are aligned to it.
void copy_in_steps(Context& c, llvm::Value* to, llvm::Value* from, const Expr& bytes, unsigned step);
// Releases the thread's writes, and tells the mbarrier that so many bytes have arrived.
void complete_bytes(Context& c, llvm::Value* mbarrier, const Expr& bytes);
// A multicast reaches the cluster's only block if its mask names it.
void for_destination_block(Context& c, size_t mask_operand, llvm::function_ref<void()> copy);

// The one that the instruction names, if any.
abi::Reduction reduction_of(const Context& c);

}  // namespace transom::jit::lower
