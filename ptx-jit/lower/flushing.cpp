#include "ptx-jit/lower/flushing.h"

#include "ptx-jit/lower/floats.h"

namespace transom::jit::lower {
namespace {

constexpr const char* kFlushMark = "transom.flushed";

// LLVM drops `x * 1` and `x + 0`, and with them the flushing that the mode would have done.
bool may_fold_away(const llvm::Value* value) {
  const auto* operation = llvm::dyn_cast<llvm::Instruction>(value);
  if (operation == nullptr || !(llvm::isa<llvm::BinaryOperator>(value) || llvm::isa<llvm::CallInst>(value))) {
    return false;
  }
  return llvm::any_of(operation->operands(), [](const llvm::Value* operand) {
    if (const auto* call = llvm::dyn_cast<llvm::CallInst>(operand);
        call != nullptr && call->arg_size() == 1) {
      operand = call->getArgOperand(0);
    }
    const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(operand);
    return constant != nullptr &&
           (constant->isZero() || constant->isExactlyValue(1) || constant->isExactlyValue(-1));
  });
}

}  // namespace

Expr mark_flushed(const Expr& single) {
  llvm::Module& module = *single.builder().GetInsertBlock()->getModule();
  return single.with(single.builder().CreateCall(
      module.getOrInsertFunction(kFlushMark, single.type(), single.type()), {single.ir()}));
}

bool is_flush_mark(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&value);
  return call != nullptr && call->getCalledOperand()->getName() == kFlushMark;
}

void settle_flushing(llvm::Module& module) {
  llvm::Function* flush = module.getFunction(kFlushMark);
  if (flush == nullptr) return;
  llvm::SmallVector<llvm::CallInst*> calls;
  for (llvm::User* user : flush->users()) calls.push_back(llvm::cast<llvm::CallInst>(user));
  llvm::SmallPtrSet<llvm::Value*, 32> already_flushed(calls.begin(), calls.end());
  for (llvm::CallInst* call : calls) {
    llvm::IRBuilder<> builder(call);
    Expr value(builder, call->getArgOperand(0));
    if (already_flushed.contains(value.ir())) {
      // The result of one .ftz operation is the operand of another.
    } else if (auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value.ir())) {
      if (constant->getValueAPF().isDenormal()) value = value.like(constant->isNegative() ? -0.0 : 0.0);
    } else if (call->getFunction()->getDenormalMode(llvm::APFloat::IEEEsingle()) ==
               llvm::DenormalMode::getIEEE()) {
      value = flush_now(value);
      already_flushed.insert(value.ir());
    } else if (may_fold_away(value.ir())) {
      value = value.apply(llvm::Intrinsic::canonicalize);
    }
    call->replaceAllUsesWith(value.ir());
  }
  for (llvm::CallInst* call : calls) call->eraseFromParent();
  flush->eraseFromParent();
}

}  // namespace transom::jit::lower
