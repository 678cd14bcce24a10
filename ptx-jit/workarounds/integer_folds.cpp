// Folds of integer arithmetic that the back end gets wrong, and the operands that must be hidden from each.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/wave.h"
#include "ptx-jit/workarounds/opaque.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

using llvm::Instruction;
using llvm::Value;
using namespace llvm::PatternMatch;
namespace intrinsic = llvm::Intrinsic;

// The back end makes a carry of `a + b < a`, of `~a < b`, and of `a + 1 == 0`.
bool is_tested_for_carry(Instruction& sum) {
  const auto compares = [](Value* value, const auto& other) {
    return value->hasUseList() && llvm::any_of(value->users(), [&](Value* user) {
             return match(user, m_c_ICmp(m_Specific(value), other));
           });
  };
  Value *a = sum.getOperand(0), *b = sum.getOperand(1);
  if (compares(&sum, m_CombineOr(m_Specific(a), m_Specific(b)))) return true;
  if (llvm::isa<llvm::Constant>(b))
    return (match(b, m_One()) && (compares(&sum, m_Zero()) || compares(a, m_AllOnes())));
  return compares(a, m_Not(m_Specific(b))) || compares(b, m_Not(m_Specific(a)));
}

// addc(x + y, 0) becomes addc(x, y), whose carry is another (llvm-project#204362).
void carry_of_sum(Instruction& sum, Uses& hidden) {
  const bool adds = sum.getOpcode() == Instruction::Add;
  const unsigned bits = sum.getType()->getScalarSizeInBits();
  const bool has_carry =
      llvm::is_contained({intrinsic::uadd_with_overflow, intrinsic::usub_with_overflow},
                         intrinsic_of(&sum)) ||
      (bits > 32 && llvm::is_contained({intrinsic::uadd_sat, intrinsic::usub_sat}, intrinsic_of(&sum))) ||
      (bits > 64 && (adds || sum.getOpcode() == Instruction::Sub)) ||
      (adds && bits >= 32 && is_tested_for_carry(sum));
  if (!has_carry) return;
  for (const unsigned side : {0, 1}) {
    Value *term = sum.getOperand(side), *step = nullptr;
    // The back end must see a carry, and a sum that has one, to chain the two.
    const bool is_chained = match(term, m_ExtractValue<0>(m_Value(step))) && !step->hasOneUse();
    const bool is_carry = match(term, m_ZExt(m_Value(step))) && step->getType()->isIntegerTy(1);
    if (!is_chained && !is_carry && !llvm::isa<llvm::Constant, llvm::LoadInst, llvm::PHINode>(term))
      hidden.insert(&sum.getOperandUse(side));
  }
}

// (a & 0xffffff) * b + c loses its mask for a 24-bit product, and then gets a 32-bit one
// (llvm-project#198729).
void masked_factor(Instruction& product, Uses& hidden) {
  constexpr unsigned kShortBits = 24;
  if (product.getOpcode() != Instruction::Mul || product.getType()->getScalarSizeInBits() <= 32) return;
  const auto is_short = [&](const Value* factor) {
    return llvm::ComputeMaxSignificantBits(factor, product.getDataLayout()) <= kShortBits + 1;
  };
  if (!llvm::all_of(product.operand_values(), is_short)) return;
  for (llvm::Use& factor : product.operands()) {
    if (!llvm::isa<llvm::Constant>(factor)) hidden.insert(&factor);
  }
}

// Whether its bytes may get to where the back end looks for a permutation.
bool joins_bytes(const llvm::User* user, unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 6;
  const auto* step = llvm::cast<Instruction>(user);
  const bool permutes =
      llvm::is_contained(std::array<intrinsic::ID, 4>{intrinsic::fshl, intrinsic::fshr, intrinsic::bswap,
                                                      intrinsic::amdgcn_perm},
                         intrinsic_of(step));
  if (step->getOpcode() == Instruction::Or || llvm::isa<llvm::InsertElementInst>(step) || permutes)
    return true;
  const bool moves = step->getOpcode() == Instruction::And || step->isShift() ||
                     match(step, m_Neg(m_Value())) ||
                     llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst, llvm::BitCastInst,
                               llvm::ExtractElementInst, llvm::ShuffleVectorInst>(step);
  return moves && depth < kMaxDepth &&
         llvm::any_of(step->users(), [&](const llvm::User* next) { return joins_bytes(next, depth + 1); });
}

// In (a >> 8) | b, the bytes that the sign fills are taken for zeros, or for bytes of a
// (llvm-project#198708).
void sign_bytes(Instruction& shift, Uses& hidden) {
  // The back end makes such shifts of the other two, and merges shifts.
  if (!match(&shift, m_AShr(m_Value(), m_Constant())) && !match(&shift, m_SDiv(m_Value(), m_Constant())) &&
      !match(&shift, m_SExt(m_ExtractElt(m_Value(), m_Value()))))
    return;
  for (llvm::Use& use : shift.uses()) {
    if (joins_bytes(use.getUser())) hidden.insert(&use);
  }
}

// Two shifts that are clamped to bytes become gfx950's v_ashr_pk, whose upper half is taken for zero. The
// hardware leaves it as it was.
void clamped_shift(Instruction& clamp, Uses& hidden) {
  if (match(&clamp, m_MaxOrMin(m_AShr(m_Value(), m_Value()), m_Constant())))
    hidden.insert(&clamp.getOperandUse(0));
}

}  // namespace

void avoid_integer_folds(llvm::Function& function, const Target& target) {
  hide_operands(function, target, {carry_of_sum, masked_factor, sign_bytes, clamped_shift});
}

// LLVM takes `threadIdx.x & mask` for uniform if the mask's low bits are clear, even if the mask diverges.
void keep_masked_indices_divergent(llvm::Function& function) {
  for (Instruction& logic : llvm::instructions(function)) {
    if (logic.getOpcode() != Instruction::And || llvm::isa<llvm::Constant>(logic.getOperand(1))) continue;
    llvm::IRBuilder<> builder(&logic);
    for (llvm::Use& operand : logic.operands()) {
      if (intrinsic_of(operand) == intrinsic::amdgcn_workitem_id_x)
        operand.set(opaque_copies({Expr(builder, operand)})[0].ir());
    }
  }
}

}  // namespace transom::jit::workarounds
