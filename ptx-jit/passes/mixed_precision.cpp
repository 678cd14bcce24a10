// `v_fma_mix` widens its halves and narrows its result for nothing, but only takes one number at a time. So a
// pair that was packed is taken apart again, where its conversions would cost more than packing saves:
//
//   fma(fpext <2 x half> a, b, c)   =>   fma(fpext a[0], b[0], c[0]), fma(fpext a[1], b[1], c[1])
//   fptrunc(a + fpext c)            =>   fptrunc(fma(a, 1, fpext c))
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using llvm::Instruction;
using llvm::Value;
using namespace llvm::PatternMatch;

bool is_widened_once(const Value* value) {
  const Value* half = nullptr;
  return match(value, m_OneUse(m_FPExt(m_Value(half)))) && half->getType()->getScalarType()->isHalfTy();
}

bool is_widened_for(const Value* operand) {
  const Value *rest = nullptr, *element = nullptr;
  if (!match(operand, m_OneUse(m_InsertElt(m_Value(rest), m_Value(element), m_ConstantInt()))))
    return is_widened_once(operand);
  return is_widened_once(element) && (llvm::isa<llvm::PoisonValue>(rest) || is_widened_for(rest));
}

// Of one number or several. Whatever made the vector, the back end then sees each conversion by its use.
Expr element_of(const Expr& vector, unsigned index) {
  Value* source = nullptr;
  if (match(vector.ir(), m_FPExt(m_Value(source)))) return vector.with(source).lane(index).to_float(32);
  Value* known = vector.type()->isVectorTy() ? llvm::findScalarElement(vector.ir(), index) : nullptr;
  return known != nullptr ? vector.with(known) : vector.lane(index);
}

void unpack_product(llvm::CallInst& product) {
  llvm::IRBuilder<> builder(&product);
  llvm::SmallVector<Expr> results;
  for (unsigned index = 0; index < Expr(builder, &product).lanes(); ++index) {
    const auto operand = [&](unsigned which) {
      return element_of({builder, product.getArgOperand(which)}, index);
    };
    const Expr a = operand(0), b = operand(1);
    results.push_back(fused_multiply_add(a, b, operand(2)));
  }
  product.replaceAllUsesWith(make_vector(results).ir());
}

// The back end would make a sum of the product again, if it could see the one.
void fuse_narrowed_sum(Instruction& narrowing, Value* single, Value* widened) {
  llvm::IRBuilder<> builder(&narrowing);
  const Expr one = Expr(builder, builder.getInt32(std::bit_cast<uint32_t>(1.0F)))
                       .apply(llvm::Intrinsic::amdgcn_readfirstlane)
                       .as_float();
  llvm::SmallVector<Expr> results;
  for (unsigned index = 0; index < Expr(builder, single).lanes(); ++index) {
    const Expr term = element_of({builder, single}, index);
    results.push_back(fused_multiply_add(term, one, element_of({builder, widened}, index)).to_float(16));
  }
  narrowing.replaceAllUsesWith(make_vector(results).ir());
}

}  // namespace

void mix_precisions(llvm::Function& function) {
  for (Instruction& instruction : llvm::instructions(function)) {
    llvm::Type* type = instruction.getType();
    Value *single = nullptr, *widened = nullptr;
    if (type->isVectorTy() && type->getScalarType()->isFloatTy() &&
        match(&instruction, m_Intrinsic<llvm::Intrinsic::fma>()) &&
        llvm::any_of(instruction.operand_values(), is_widened_for)) {
      unpack_product(llvm::cast<llvm::CallInst>(instruction));
    } else if (type->getScalarType()->isHalfTy() &&
               match(&instruction,
                     m_FPTrunc(m_OneUse(
                         m_c_FAdd(m_Value(single), m_CombineAnd(m_FPExt(m_Value()), m_Value(widened)))))) &&
               single->getType()->getScalarType()->isFloatTy()) {
      fuse_narrowed_sum(instruction, single, widened);
    }
  }
}

}  // namespace transom::jit::passes
