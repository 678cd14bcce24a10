// The vectoriser also pairs what the hardware does singly, and the back end's folds of such pairs lose a
// negation, or crash. So all is taken apart again but the arithmetic that has packed instructions:
//
//   fneg (select <2 x i1> c, a, b)   =>   fneg (select c[0], a[0], b[0];  select c[1], a[1], b[1])
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Operator.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/expr.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::Instruction;

bool is_packed(const llvm::Value* value) {
  return intrinsic_of(value) == llvm::Intrinsic::fma ||
         llvm::is_contained({Instruction::FAdd, Instruction::FSub, Instruction::FMul},
                            llvm::Operator::getOpcode(value));
}

bool is_done_singly(const Instruction& operation) {
  const auto is_narrow = [](const llvm::Value* value) {
    return llvm::is_contained({8U, 16U}, value->getType()->getScalarSizeInBits());
  };
  if (!operation.getType()->isVectorTy()) return false;
  // Even of halves. The remedies for wrong folds must see these as the back end will.
  if (llvm::isa<llvm::SelectInst, llvm::FCmpInst>(operation) &&
      operation.getOperand(0)->getType()->isVectorTy())
    return true;
  if (is_narrow(&operation) || llvm::any_of(operation.operand_values(), is_narrow)) return false;
  const llvm::Intrinsic::ID id = intrinsic_of(&operation);
  if (id != llvm::Intrinsic::not_intrinsic)
    return llvm::isTriviallyVectorizable(id) && id != llvm::Intrinsic::fma &&
           id != llvm::Intrinsic::canonicalize;
  // Alone, a pair would be negated by an addition, which changes a NaN or a subnormal.
  if (operation.getOpcode() == Instruction::FNeg) return !llvm::all_of(operation.users(), is_packed);
  if (llvm::isa<llvm::BinaryOperator>(operation)) return !is_packed(&operation);
  return llvm::isa<llvm::SelectInst, llvm::CmpInst, llvm::CastInst>(operation) &&
         !llvm::isa<llvm::BitCastInst>(operation);
}

Expr do_singly(llvm::IRBuilder<>& builder, Instruction& operation) {
  auto* call = llvm::dyn_cast<llvm::CallInst>(&operation);
  llvm::SmallVector<Expr> operands;
  for (llvm::Value* operand : call != nullptr ? call->args() : operation.operands())
    operands.emplace_back(builder, operand);
  llvm::Type* type = operation.getType()->getScalarType();
  return for_each_lane(operands, [&](llvm::ArrayRef<Expr> lane) -> Expr {
    const auto scalars = llvm::map_to_vector(lane, std::mem_fn(&Expr::ir));
    if (call != nullptr) return {builder, builder.CreateIntrinsic(type, call->getIntrinsicID(), scalars)};
    Instruction* copy = operation.clone();
    copy->mutateType(type);
    for (const auto [index, scalar] : llvm::enumerate(scalars)) copy->setOperand(index, scalar);
    return {builder, builder.Insert(copy)};
  });
}

}  // namespace

void unpack_vectors(llvm::Function& function) {
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (Instruction& operation : llvm::make_early_inc_range(*block)) {
      if (!is_done_singly(operation)) continue;
      llvm::IRBuilder<> builder(&operation);
      // A vector of one stays a vector.
      operation.replaceAllUsesWith(do_singly(builder, operation).as(operation.getType()).ir());
      operation.eraseFromParent();
    }
  }
}

}  // namespace transom::jit::workarounds
