// `v_fma_mix` widens its halves and narrows its result for nothing, but only takes one number at a time. So a
// pair that was packed is taken apart again, where its conversions would cost more than packing saves:
//
//   fma(fpext <2 x half> a, b, c)   =>   fma(fpext a[0], b[0], c[0]), fma(fpext a[1], b[1], c[1])
//   fpext(a) * b                     =>   fma(fpext a, b, -0)
//   fptrunc(a + fpext c)            =>   fptrunc(fma(a, 1, fpext c))
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/ir/hidden.h"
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

// Of one number or several. Whatever made a vector, the back end then sees each conversion by its use.
Expr multiply_and_add_singly(std::array<Expr, 3> operands, unsigned result_bits) {
  for (Expr& operand : operands) {
    if (auto* widening = llvm::dyn_cast<llvm::FPExtInst>(operand.ir()))
      operand = operand.with(widening->getOperand(0));
  }
  return for_each_lane(operands, [&](llvm::ArrayRef<Expr> lane) {
    const Expr a = lane[0].to_float(32), b = lane[1].to_float(32);
    return fused_multiply_add(a, b, lane[2].to_float(32)).to_float(result_bits);
  });
}

// If the back end could see the number, it would make a plain sum or product again.
Expr neutral(llvm::IRBuilderBase& builder, float number) {
  return Expr(builder, hidden_from_selection(builder, builder.getInt32(std::bit_cast<uint32_t>(number))))
      .as_float();
}

// Empty if the instruction is best as it is.
std::optional<Expr> mixed(llvm::IRBuilderBase& builder, Instruction& instruction) {
  llvm::Type* type = instruction.getType();
  const auto operand = [&](unsigned index) { return Expr(builder, instruction.getOperand(index)); };
  if (type->getScalarType()->isFloatTy() && llvm::any_of(instruction.operand_values(), is_widened_for)) {
    if (type->isVectorTy() && match(&instruction, m_Intrinsic<llvm::Intrinsic::fma>()))
      return multiply_and_add_singly({operand(0), operand(1), operand(2)}, 32);
    if (instruction.getOpcode() == Instruction::FMul)
      return multiply_and_add_singly({operand(0), operand(1), neutral(builder, -0.0F)}, 32);
  }
  Value *single = nullptr, *widened = nullptr;
  if (type->getScalarType()->isHalfTy() &&
      match(&instruction, m_FPTrunc(m_OneUse(m_c_FAdd(
                              m_Value(single), m_CombineAnd(m_FPExt(m_Value()), m_Value(widened)))))) &&
      single->getType()->getScalarType()->isFloatTy())
    return multiply_and_add_singly({Expr(builder, single), neutral(builder, 1), Expr(builder, widened)}, 16);
  return std::nullopt;
}

}  // namespace

void mix_precisions(llvm::Function& function) {
  for (Instruction& instruction : llvm::instructions(function)) {
    llvm::IRBuilder<> builder(&instruction);
    if (const std::optional<Expr> result = mixed(builder, instruction))
      instruction.replaceAllUsesWith(result->ir());
  }
}

}  // namespace transom::jit::passes
