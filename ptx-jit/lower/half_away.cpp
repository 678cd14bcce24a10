// nvcc's `round` adds a half towards zero, which would switch the wave's mode twice. Adding the number just
// below a half, to nearest, leaves the same whole part for every operand:
//
//   trunc(add.rz(x, copysign(0.5, x)))   =>   trunc(x + copysign(0.49999997, x))
#include "ptx-jit/lower/half_away.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include <cmath>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/rounded.h"
#include "ptx-jit/lower/floats.h"
#include "ptx-jit/lower/flushing.h"

namespace transom::jit::lower {
namespace {

using llvm::Instruction;
using llvm::Value;
using namespace llvm::PatternMatch;

Value* without_marks(Value* value) {
  value = without_nan_marks(value);
  return is_flush_mark(*value) ? without_marks(llvm::cast<Instruction>(value)->getOperand(0)) : value;
}

bool adds_towards_zero(const Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->isInlineAsm() &&
         llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString() ==
             rounded_statement("add", call->getType()->getPrimitiveSizeInBits(),
                               static_cast<unsigned>(Rounding::kZero));
}

bool is_half_with_sign_of(Value* half, Value* number) {
  constexpr uint64_t kHalf = std::bit_cast<uint32_t>(0.5F);
  Value* sign = nullptr;
  return (match(without_marks(half), m_CopySign(m_SpecificFP(0.5), m_Value(sign))) ||
          match(without_marks(half), m_Or(m_And(m_Value(sign), m_SignMask()), m_SpecificInt(kHalf)))) &&
         half->getType()->getPrimitiveSizeInBits() == sign->getType()->getPrimitiveSizeInBits() &&
         (number->getType()->isFloatTy() || sign->getType()->isDoubleTy()) &&
         without_marks(sign) == without_marks(number);
}

bool is_only_truncated(Value* sum) {
  return llvm::all_of(sum->users(), [&](llvm::User* user) {
    return without_marks(user) != user
               ? is_only_truncated(user)
               : intrinsic_of(user) == intrinsic::trunc && user->getType()->isFloatingPointTy();
  });
}

// Or else the sign of a NaN would seem to matter.
void erase_if_unused(Value* value) {
  auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr || !instruction->use_empty()) return;
  Value* source = instruction->getOperand(intrinsic_of(value) == intrinsic::copysign ? 1 : 0);
  instruction->eraseFromParent();
  erase_if_unused(source);
}

}  // namespace

void round_half_away(llvm::Function& function) {
  for (Instruction& sum : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!adds_towards_zero(sum) || !is_half_with_sign_of(sum.getOperand(1), sum.getOperand(0)) ||
        !is_only_truncated(&sum))
      continue;
    llvm::IRBuilder<> builder(&sum);
    const Expr number(builder, sum.getOperand(0));
    const double below_half = number.bits() == 32 ? std::nextafter(0.5F, 0.0F) : std::nextafter(0.5, 0.0);
    sum.replaceAllUsesWith((number + number.like(below_half).apply(intrinsic::copysign, {number})).ir());
    Value* half = sum.getOperand(1);
    sum.eraseFromParent();
    erase_if_unused(half);
  }
}

}  // namespace transom::jit::lower
