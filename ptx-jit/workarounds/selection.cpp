// Rewrites what the back end would select badly, into forms with the same value:
//
//   fptosi.sat(x)              =>   freeze(fptosi x)         one instruction, which saturates anyway
//   select i1 c, p, q          =>   (c & p) | (!c & q)       stays in scalar registers
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/sources.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

// The back end looks through all that only moves or rounds a number.
bool keeps_integer(const llvm::Instruction* step) {
  namespace intrinsic = llvm::Intrinsic;
  return llvm::isa<llvm::CastInst, llvm::FreezeInst, llvm::UnaryOperator, llvm::ExtractElementInst,
                   llvm::InsertElementInst, llvm::ShuffleVectorInst>(step) ||
         llvm::is_contained({intrinsic::trunc, intrinsic::floor, intrinsic::ceil, intrinsic::roundeven,
                             intrinsic::fabs, intrinsic::canonicalize},
                            intrinsic_of(step));
}

// The hardware's conversions to 32 bits saturate and turn NaN into zero. This late, only a constant or
// converted operand could let LLVM exploit the cases in which the plain conversion is undefined.
void use_saturating_conversion(llvm::IntrinsicInst& call) {
  const bool is_signed = call.getIntrinsicID() == llvm::Intrinsic::fptosi_sat;
  if ((!is_signed && call.getIntrinsicID() != llvm::Intrinsic::fptoui_sat) ||
      !call.getType()->isIntegerTy(32))
    return;
  llvm::Value* source = call.getArgOperand(0);
  if (llvm::isa<llvm::Constant>(source) ||
      may_come_from(source, llvm::IsaPred<llvm::SIToFPInst, llvm::UIToFPInst>, keeps_integer))
    return;
  llvm::IRBuilder<> builder(&call);
  call.replaceAllUsesWith(builder.CreateFreeze(is_signed ? builder.CreateFPToSI(source, call.getType())
                                                         : builder.CreateFPToUI(source, call.getType())));
  call.eraseFromParent();
}

// Told that a truncation loses nothing, the back end would convert the 64 bits, by a long sequence.
void keep_conversion_short(llvm::Instruction& conversion) {
  if (auto* source = llvm::dyn_cast<llvm::TruncInst>(conversion.getOperand(0)))
    source->dropPoisonGeneratingFlags();
}

// The back end would move both predicates into vector registers to choose between them.
void combine_predicates(llvm::SelectInst& choice) {
  if (!choice.getType()->isIntegerTy(1) || llvm::any_of(choice.operands(), llvm::IsaPred<llvm::Constant>))
    return;
  llvm::IRBuilder<> builder(&choice);
  const auto side = [&](llvm::Value* condition, llvm::Value* value) {
    return builder.CreateAnd(condition, builder.CreateFreeze(value));
  };
  llvm::Value* if_true = side(choice.getCondition(), choice.getTrueValue());
  choice.replaceAllUsesWith(
      builder.CreateOr(if_true, side(builder.CreateNot(choice.getCondition()), choice.getFalseValue())));
  choice.eraseFromParent();
}

}  // namespace

void guide_selection(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
      use_saturating_conversion(*call);
    } else if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) {
      combine_predicates(*choice);
    } else if (llvm::isa<llvm::UIToFPInst, llvm::SIToFPInst>(instruction)) {
      keep_conversion_short(instruction);
    }
  }
}

}  // namespace transom::jit::workarounds
