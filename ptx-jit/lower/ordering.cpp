#include "ptx-jit/lower/ordering.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>

namespace transom::jit::lower {

Ordering ordering_of(const Context& c, Ordering defaults) {
  using enum llvm::AtomicOrdering;
  constexpr std::pair<std::string_view, llvm::AtomicOrdering> kStrengths[] = {{"relaxed", Monotonic},
                                                                              {"acquire", Acquire},
                                                                              {"release", Release},
                                                                              {"acq_rel", AcquireRelease},
                                                                              {"sc", SequentiallyConsistent}};
  // No launch has clusters, so each block is a cluster of its own.
  constexpr std::pair<std::string_view, Scope> kScopes[] = {{"cta", Scope::kBlock},
                                                            {"cluster", Scope::kBlock},
                                                            {"gpu", Scope::kDevice},
                                                            {"gl", Scope::kDevice},
                                                            {"sys", Scope::kSystem}};
  Ordering ordering = defaults;
  for (const auto& [name, strength] : kStrengths) {
    if (c.has(name)) ordering.strength = strength;
  }
  for (const auto& [name, scope] : kScopes) {
    if (c.has(name)) ordering.scope = scope;
  }
  return ordering;
}

llvm::SyncScope::ID sync_scope(Context& c, Scope scope) {
  if (scope == Scope::kSystem) return llvm::SyncScope::System;
  return c.builder().getContext().getOrInsertSyncScopeID(scope == Scope::kBlock ? "workgroup" : "agent");
}

void emit_fence(Context& c, Ordering ordering) {
  llvm::IRBuilderBase& builder = c.builder();
  builder.CreateFence(ordering.strength, sync_scope(c, ordering.scope));
  if (ordering.scope == Scope::kBlock || !llvm::isAcquireOrStronger(ordering.strength)) return;
  // LLVM reads through the scalar cache, which no fence invalidates, wherever it sees no earlier write.
  builder.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), false), "", "", true));
}

llvm::Instruction* outside_local_memory(llvm::Instruction* atomic) {
  constexpr unsigned kLocal = llvm::AMDGPUAS::PRIVATE_ADDRESS;
  atomic->setMetadata(llvm::LLVMContext::MD_noalias_addrspace,
                      llvm::MDBuilder(atomic->getContext()).createRange({32, kLocal}, {32, kLocal + 1}));
  return atomic;
}

Expr emit_atomic(Context& c, llvm::AtomicRMWInst::BinOp operation, llvm::Value* pointer, const Expr& value,
                 Ordering ordering) {
  return value.with(outside_local_memory(c.builder().CreateAtomicRMW(
      operation, pointer, value.ir(), {}, ordering.strength, sync_scope(c, ordering.scope))));
}

}  // namespace transom::jit::lower
