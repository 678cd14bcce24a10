// LLVM divides operands of up to 24 bits in single precision, which can overshoot above 22. And it cuts a
// signed quotient to its operands' length, which the lowest number by -1 exceeds (llvm-project#203436). So it
// is not shown that the dividend is so short:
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
  if (width != 64 && (width > 32 || llvm::isa<llvm::Constant>(division.getOperand(1)))) return;
  unsigned bits = 0;
  for (const llvm::Value* operand : division.operands())
    bits = std::max(bits, width - llvm::ComputeNumSignBits(operand, division.getDataLayout()));
  const bool is_signed =
      division.getOpcode() == llvm::Instruction::SDiv || division.getOpcode() == llvm::Instruction::SRem;
  const bool may_overflow =
      is_signed &&
      llvm::none_of(division.operand_values(),
                    [&](const llvm::Value* operand) {
                      return llvm::isKnownNonNegative(operand, division.getDataLayout());
                    }) &&
      !llvm::isa<llvm::Constant>(division.getOperand(1));
  const bool is_cut = bits + 1 < width && (bits <= 24 || bits == 31);
  if (may_overflow ? !is_cut : bits < 23 || bits > 24) return;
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
