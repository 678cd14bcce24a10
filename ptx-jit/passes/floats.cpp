// PTX leaves some floating-point results open. They are settled here, before anything is known of the launch,
// so that no later pass decides them and a specialised kernel gives the same bits as the general one.
//
//   t = a * b; d = t + c          =>   d = fma(a, b, c)          where PTX allows the contraction
//   amdgcn.rcp(x)                 =>   amdgcn.rcp(x) strictfp    not folded if x becomes known
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/ir/hidden.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::Instruction;

bool may_fuse(const Instruction& operation) {
  return llvm::isa<llvm::BinaryOperator>(operation) && llvm::isa<llvm::FPMathOperator>(operation) &&
         operation.hasAllowContract();
}

// Fuses a sum with a product of the same block that nothing else needs.
void fuse(Instruction& sum) {
  using namespace llvm::PatternMatch;
  const bool subtracts = sum.getOpcode() == Instruction::FSub;
  for (const unsigned side : {0, 1}) {
    llvm::Value* term = sum.getOperand(side);
    const auto skip_register = [&] { match(term, m_OneUse(m_BitCast(m_OneUse(m_BitCast(m_Value(term)))))); };
    skip_register();
    const bool is_negated = match(term, m_OneUse(m_FNeg(m_Value(term))));
    skip_register();
    auto* product = llvm::dyn_cast<Instruction>(term);
    if (product == nullptr || product->getOpcode() != Instruction::FMul || !may_fuse(*product) ||
        !product->hasOneUse() || product->getParent() != sum.getParent() ||
        product->getType() != sum.getType())
      continue;
    llvm::IRBuilder<> builder(&sum);
    const auto negated_if = [&](bool condition, llvm::Value* value) {
      return condition ? builder.CreateFNeg(value) : value;
    };
    sum.replaceAllUsesWith(builder.CreateIntrinsic(
        llvm::Intrinsic::fma, {sum.getType()},
        {negated_if(is_negated != (subtracts && side == 1), product->getOperand(0)), product->getOperand(1),
         negated_if(subtracts && side == 0, sum.getOperand(1 - side))}));
    return;
  }
}

bool is_arithmetic(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return llvm::isa<llvm::BinaryOperator>(value) ||
         (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::fma);
}

bool is_single_arithmetic(const llvm::Value* value) {
  return value->getType()->isFloatTy() && is_arithmetic(value);
}

// A factor that turns out to be one removes the operation, and with it the flushing that the mode does.
void keep_flushing(llvm::Function& function) {
  if (function.getDenormalMode(llvm::APFloat::IEEEsingle()) == llvm::DenormalMode::getIEEE()) return;
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!is_single_arithmetic(&instruction) || llvm::all_of(instruction.users(), is_single_arithmetic))
      continue;
    llvm::IRBuilder<> builder(instruction.getNextNode());
    llvm::Value* flushed = builder.CreateUnaryIntrinsic(llvm::Intrinsic::canonicalize, &instruction);
    instruction.replaceUsesWithIf(flushed, [&](const llvm::Use& use) { return use.getUser() != flushed; });
  }
}

constexpr const char* kOpaqueDouble = "transom.opaque_double";

// LLVM takes x * -1 for -x, and so on, which is not what the hardware makes of a NaN.
void shield_doubles(llvm::Function& function) {
  for (Instruction& instruction : llvm::instructions(function)) {
    if (!instruction.getType()->isDoubleTy() || !is_arithmetic(&instruction)) continue;
    llvm::IRBuilder<> builder(&instruction);
    for (llvm::Use& operand : instruction.operands()) {
      if (!llvm::isa<Instruction>(operand)) continue;
      llvm::Type* type = instruction.getType();
      llvm::CallInst* opaque =
          builder.CreateCall(function.getParent()->getOrInsertFunction(kOpaqueDouble, type, type), {operand});
      opaque->setDoesNotAccessMemory();
      opaque->setDoesNotThrow();
      opaque->addFnAttr(llvm::Attribute::WillReturn);
      operand.set(opaque);
    }
  }
}

bool folds_with_nans(const llvm::Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value);
  return constant != nullptr && (!constant->getValueAPF().isFiniteNonZero() ||
                                 std::abs(constant->getValueAPF().convertToDouble()) == 1);
}

}  // namespace

void settle_floats(llvm::Function& function) {
  for (Instruction& instruction : llvm::instructions(function)) {
    if (may_fuse(instruction) && instruction.getOpcode() != Instruction::FMul) fuse(instruction);
    // LLVM would fold it exactly, if its operand became a constant.
    if (is_approximation(instruction))
      llvm::cast<llvm::CallInst>(instruction).addFnAttr(llvm::Attribute::StrictFP);
  }
  for (Instruction& instruction : llvm::instructions(function)) {
    if (may_fuse(instruction)) instruction.setHasAllowContract(false);
  }
  keep_flushing(function);
  shield_doubles(function);
}

void unshield_doubles(llvm::Function& function) {
  if (function.getParent()->getFunction(kOpaqueDouble) == nullptr) return;
  for (Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    llvm::Value* plain = nullptr;
    if (call != nullptr && call->getCalledOperand()->getName() == kOpaqueDouble) {
      llvm::IRBuilder<> builder(&instruction);
      plain = call->getArgOperand(0);
      if (folds_with_nans(plain)) plain = ir::hidden(builder, llvm::cast<llvm::Constant>(plain));
    } else if (instruction.getType()->isDoubleTy() && is_arithmetic(&instruction)) {
      plain = llvm::ConstantFoldInstruction(&instruction, function.getDataLayout());
    }
    if (plain == nullptr) continue;
    instruction.replaceAllUsesWith(plain);
    instruction.eraseFromParent();
  }
}

}  // namespace transom::jit::passes
