// LLVM selects `0 - x` as `-x`, which for a zero has the wrong sign. It makes that subtraction from `-x + 0`
// and `fma(x, -1, 0)` too. So it is not shown the zero:
//
//   fsub 0.0, x   =>   fsub hidden(0), x
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/ir/hidden.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

void keep_positive_zero(llvm::Instruction& instruction) {
  using namespace llvm::PatternMatch;
  unsigned index = 0;
  if (match(&instruction, m_FAdd(m_Value(), m_PosZeroFP()))) {
    index = 1;
  } else if (match(&instruction,
                   m_Intrinsic<llvm::Intrinsic::fma>(m_Value(), m_SpecificFP(-1), m_PosZeroFP()))) {
    index = 2;
  } else if (!match(&instruction, m_FSub(m_PosZeroFP(), m_Value()))) {
    return;
  }
  if (instruction.getType()->getPrimitiveSizeInBits() > 64) return;
  llvm::IRBuilder<> builder(&instruction);
  instruction.setOperand(index, ir::hidden(builder, llvm::Constant::getNullValue(instruction.getType())));
}

}  // namespace

void keep_positive_zeros(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) keep_positive_zero(instruction);
}

}  // namespace transom::jit::workarounds
