// Hides the constants that the back end would fold to other bits than the instruction gives:
//
//   amdgcn.rcp(3.0)                  =>   amdgcn.rcp(hidden(3.0))
//   select x < 0, NaN, sqrt(x)       =>   select x < 0, hidden(NaN), sqrt(x)
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/ir/hidden.h"
#include "ptx-jit/ir/module.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

// The back end would fold it exactly, and so differ from the same kernel with a variable operand.
void hide_constant_operand(llvm::CallInst& approximation) {
  approximation.removeFnAttr(llvm::Attribute::StrictFP);
  auto* operand = llvm::dyn_cast<llvm::Constant>(approximation.getArgOperand(0));
  llvm::IRBuilder<> builder(&approximation);
  if (operand != nullptr) approximation.setArgOperand(0, ir::hidden(builder, operand));
}

// The back end takes any NaN for another, and so drops a choice between a negative number's root and a NaN.
void hide_nan_beside_root(llvm::SelectInst& choice) {
  using namespace llvm::PatternMatch;
  for (const unsigned side : {1, 2}) {
    const llvm::APFloat* nan = nullptr;
    if (!match(choice.getOperand(side), m_APFloat(nan)) || !nan->isNaN() ||
        !match(choice.getOperand(3 - side), m_Sqrt(m_Value())))
      continue;
    llvm::IRBuilder<> builder(&choice);
    llvm::Value* hidden = ir::hidden(builder, llvm::ConstantFP::get(choice.getContext(), *nan));
    const auto* vector = llvm::dyn_cast<llvm::VectorType>(choice.getType());
    choice.setOperand(
        side, vector != nullptr ? builder.CreateVectorSplat(vector->getElementCount(), hidden) : hidden);
  }
}

}  // namespace

void hide_constants(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (is_approximation(instruction)) hide_constant_operand(llvm::cast<llvm::CallInst>(instruction));
    if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&instruction)) hide_nan_beside_root(*choice);
  }
}

}  // namespace transom::jit::workarounds
