// Folds of floating-point arithmetic that the back end gets wrong, and the operands that must be hidden from
// each. Most are wrong only for a NaN, or in the sign of a zero.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/expr.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/ir/sources.h"
#include "ptx-jit/workarounds/opaque.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::Instruction;
using llvm::Value;
using namespace llvm::PatternMatch;
namespace intrinsic = llvm::Intrinsic;

// The back end drops a `canonicalize` of what it knows to need none.
Value* magnitude_of(Value* value) {
  Value* inner = nullptr;
  const bool is_wrapped = match(value, m_FNeg(m_Value(inner))) || match(value, m_FAbs(m_Value(inner))) ||
                          match(value, m_FCanonicalize(m_Value(inner)));
  return is_wrapped ? magnitude_of(inner) : value;
}

bool moves_bits(const Instruction* step) {
  return llvm::isa<llvm::BitCastInst, llvm::TruncInst, llvm::ZExtInst, llvm::SelectInst, llvm::UnaryOperator,
                   llvm::ExtractElementInst, llvm::InsertElementInst, llvm::ShuffleVectorInst>(step) ||
         step->isShift() || step->isBitwiseLogicOp() ||
         llvm::is_contained({intrinsic::fabs, intrinsic::copysign}, intrinsic_of(step));
}

// x <> 3 ? y : 3 gives x, even for a NaN (llvm-project#213029).
void constant_for_equal(Instruction& choice, Uses& hidden) {
  llvm::CmpPredicate relation;
  if (!match(&choice, m_Select(m_FCmp(relation, m_Value(), m_Constant()), m_Value(), m_Value())) ||
      (relation != llvm::CmpInst::FCMP_ONE && relation != llvm::CmpInst::FCMP_UEQ))
    return;
  llvm::Use& arm = choice.getOperandUse(relation == llvm::CmpInst::FCMP_ONE ? 2 : 1);
  if (llvm::isa<llvm::Constant>(arm)) hidden.insert(&arm);
}

// x < 0 ? x : 0 becomes a minimum, which is -0 for -0 (llvm-project#93414).
void choice_between_zeros(Instruction& choice, Uses& hidden) {
  Value *a = nullptr, *b = nullptr;
  if (!match(&choice, m_Select(m_FCmp(m_Value(a), m_Value(b)), m_Value(), m_Value())) ||
      match(b, m_NonZeroFP()))
    return;
  for (const unsigned side : {1, 2}) {
    Value* other = choice.getOperand(3 - side);
    if (choice.getOperand(side) == a &&
        (other == b || (match(b, m_AnyZeroFP()) && match(other, m_AnyZeroFP()))))
      hidden.insert(&choice.getOperandUse(side));
  }
}

// x < 0 ? NaN : sqrt(x) loses the choice, as if any NaN were as good as another.
void nan_beside_root(Instruction& choice, Uses& hidden) {
  if (!llvm::isa<llvm::SelectInst>(choice)) return;
  const auto is_root = [](const Value* value) { return intrinsic_of(value) == intrinsic::sqrt; };
  for (const unsigned side : {1, 2}) {
    if (match(choice.getOperand(side), m_NaN()) &&
        may_come_from(choice.getOperand(3 - side), is_root, moves_bits))
      hidden.insert(&choice.getOperandUse(side));
  }
}

// A clamp of max(x, |x|) becomes one of x (llvm-project#224517).
void extreme_of_one_number(Instruction& extreme, Uses& hidden) {
  if (is_extreme(&extreme) && magnitude_of(extreme.getOperand(0)) == magnitude_of(extreme.getOperand(1)))
    hidden.insert(&extreme.getOperandUse(1));
}

// min(max(x, +0), -0) becomes a median, for which the two zeros are equal.
void median_of_zeros(Instruction& extreme, Uses& hidden) {
  if (!is_extreme(&extreme) || !match(extreme.getOperand(1), m_AnyZeroFP())) return;
  const Value* inner = magnitude_of(extreme.getOperand(0));
  if (is_extreme(inner) && match(llvm::cast<Instruction>(inner)->getOperand(1), m_AnyZeroFP()))
    hidden.insert(&extreme.getOperandUse(1));
}

// min(x - floor(x), 0.99999994) becomes v_fract, which is NaN for an infinity (llvm-project#219515).
void fraction(Instruction& extreme, Uses& hidden) {
  if (intrinsic_of(&extreme) == intrinsic::minnum &&
      match(magnitude_of(extreme.getOperand(0)), m_FSub(m_Value(), m_Intrinsic<intrinsic::floor>(m_Value()))))
    hidden.insert(&extreme.getOperandUse(0));
}

// The bits of a double's or a half's result count as a quiet, flushed float too (llvm-project#203560).
void result_of_other_type(Instruction& user, Uses& hidden) {
  if (!is_extreme(&user) && intrinsic_of(&user) != intrinsic::canonicalize) return;
  const auto is_of_other_type = [&](const Value* value) {
    return value->getType()->isFPOrFPVectorTy() &&
           value->getType()->getScalarType() != user.getType()->getScalarType();
  };
  for (llvm::Use& operand : llvm::cast<llvm::CallInst>(user).args()) {
    if (may_come_from(operand, is_of_other_type, moves_bits)) hidden.insert(&operand);
  }
}

// A pair of halves whose upper one is -0 is packed with +0. A negation can make such a pair, too.
void upper_negative_zero(Instruction& pair, Uses& hidden) {
  if (!pair.getType()->isVectorTy() || pair.getType()->getScalarSizeInBits() != 16) return;
  const auto is_zero = [](const Value* half) {
    return half != nullptr &&
           (match(half, m_AnyZeroFP()) || match(half, m_Zero()) || match(half, m_SignMask()));
  };
  const auto has_upper_zero = [&](const Value* value) {
    const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
    if (constant == nullptr || !value->getType()->isVectorTy()) return is_zero(constant);
    for (unsigned lane = 0; const llvm::Constant* half = constant->getAggregateElement(lane); ++lane) {
      if (is_zero(half)) return true;
    }
    return false;
  };
  if (llvm::isa<llvm::InsertElementInst, llvm::ShuffleVectorInst>(pair)) {
    for (const unsigned side : {0, 1}) {
      if (has_upper_zero(pair.getOperand(side))) hidden.insert(&pair.getOperandUse(side));
    }
  }
  if (llvm::isa<llvm::BitCastInst>(pair) && pair.getOperand(0)->getType()->isIntegerTy(32) &&
      llvm::computeKnownBits(pair.getOperand(0), pair.getDataLayout()).extractBits(15, 16).isZero())
    hidden.insert(&pair.getOperandUse(0));
}

// Two extremes become one instruction, with no quieting of a signalling NaN before it. An extreme alone gets
// the same from the back end, which also drops it where it can. Between two constants, it makes a clamp.
void quiet_operands(Instruction& extreme) {
  if (!is_extreme(&extreme)) return;
  llvm::IRBuilder<> builder(&extreme);
  const auto has_bound = [](const llvm::User* each) {
    return is_extreme(each) && llvm::isa<llvm::Constant>(each->getOperand(1));
  };
  if (has_bound(&extreme) && extreme.hasOneUse() && has_bound(extreme.user_back()) &&
      intrinsic_of(extreme.user_back()) != intrinsic_of(&extreme))
    return;
  for (llvm::Use& operand : llvm::cast<llvm::CallInst>(extreme).args()) {
    if (!llvm::isa<llvm::Constant>(operand) && !is_extreme(magnitude_of(operand)))
      operand.set(Expr(builder, operand).apply(intrinsic::canonicalize).ir());
  }
}

}  // namespace

void avoid_float_folds(llvm::Function& function, const Target& target) {
  hide_operands(function, target,
                {constant_for_equal, choice_between_zeros, nan_beside_root, extreme_of_one_number,
                 median_of_zeros, fraction, result_of_other_type, upper_negative_zero});
  if (target.gpu().matrix_unit == MatrixUnit::kRdna4) return;  // Its extremes ignore any NaN.
  for (Instruction& instruction : llvm::instructions(function)) quiet_operands(instruction);
}

}  // namespace transom::jit::workarounds
