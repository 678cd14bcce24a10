// LLVM divides operands of up to 24 bits in single precision, which can overshoot above 22. So it is not
// shown that the dividend is so short:
//
//   udiv (a & 0xffffff), (b & 0xffffff)   =>   udiv ((a & 0xffffff) ^ hidden(0)), (b & 0xffffff)
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "ptx-jit/ir/hidden.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

void keep_division_wide(llvm::Instruction& division) {
  const unsigned width = division.getType()->getScalarSizeInBits();
  if (width != 64 && (width != 32 || llvm::isa<llvm::Constant>(division.getOperand(1)))) return;
  unsigned bits = 0;
  for (const llvm::Value* operand : division.operands())
    bits = std::max(bits, width - llvm::ComputeNumSignBits(operand, division.getDataLayout()));
  if (bits < 23 || bits > 24) return;
  llvm::IRBuilder<> builder(&division);
  division.setOperand(
      0, builder.CreateXor(division.getOperand(0), ir::hidden(builder, builder.getIntN(width, 0))));
}

}  // namespace

void keep_divisions_wide(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (instruction.isIntDivRem() && !instruction.getType()->isVectorTy()) keep_division_wide(instruction);
  }
}

}  // namespace transom::jit::workarounds
