// PTX's scopes and orderings in LLVM's terms.
#pragma once
#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {

enum class Scope { kBlock, kDevice, kSystem };

struct Ordering {
  llvm::AtomicOrdering strength;
  Scope scope;
};

// What the instruction's modifiers say, or else the defaults.
Ordering ordering_of(const Context& c, Ordering defaults);
llvm::SyncScope::ID sync_scope(Context& c, Scope scope);
void emit_fence(Context& c, Ordering ordering);
// Returns the old value.
// PTX has no atomics there. Unless told so, LLVM tests each generic address.
llvm::Instruction* outside_local_memory(llvm::Instruction* atomic);
Expr emit_atomic(Context& c, llvm::AtomicRMWInst::BinOp operation, llvm::Value* pointer, const Expr& value,
                 Ordering ordering);

}  // namespace transom::jit::lower
