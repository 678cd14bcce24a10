// Floats are added in pairs, but converted singly. A small integer that is added to the bits of 1.5 * 2^23
// adds itself to that float, so the matrix unit can do most of a conversion:
//
//   float(mfma(a, b, 0))   =>   as_float(mfma(a, b, bits(bias))) - bias
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/matrices/matrices.h"

namespace transom::jit::matrices {
namespace {

constexpr float kBias = 0x1.8p23F;
constexpr unsigned kSumsOperand = 2;
// Products of signed bytes then stay below 2^22 in all.
constexpr unsigned kMaxDepth = 128;

// Zero unless it multiplies bytes.
unsigned depth_of(const llvm::Value* value) {
  switch (intrinsic_of(value)) {
    case llvm::Intrinsic::amdgcn_mfma_i32_16x16x16i8: return 16;
    case llvm::Intrinsic::amdgcn_mfma_i32_16x16x32_i8: return 32;
    case llvm::Intrinsic::amdgcn_mfma_i32_16x16x64_i8: return 64;
    default: return 0;
  }
}

// Empty if the sums have any other use.
llvm::SmallVector<llvm::Instruction*> conversions_of(llvm::Instruction& sums) {
  llvm::SmallVector<llvm::Instruction*> conversions;
  for (llvm::User* element : sums.users()) {
    if (!llvm::isa<llvm::ExtractElementInst>(element)) return {};
    for (llvm::User* user : element->users()) {
      if (!llvm::isa<llvm::SIToFPInst>(user) || !user->getType()->isFloatTy()) return {};
      conversions.push_back(llvm::cast<llvm::Instruction>(user));
    }
  }
  return conversions;
}

void add_bias(llvm::Instruction& first) {
  llvm::Instruction* last = &first;
  unsigned depth = depth_of(last);
  while (last->hasOneUse() && depth_of(last->user_back()) != 0 &&
         last->use_begin()->getOperandNo() == kSumsOperand) {
    last = last->user_back();
    depth += depth_of(last);
  }
  const auto conversions = conversions_of(*last);
  if (depth > kMaxDepth || conversions.empty()) return;
  first.setOperand(kSumsOperand, llvm::ConstantInt::get(first.getType(), std::bit_cast<uint32_t>(kBias)));
  for (llvm::Instruction* conversion : conversions) {
    llvm::IRBuilder<> builder(conversion);
    conversion->replaceAllUsesWith(
        (Expr(builder, conversion->getOperand(0)).as_float() - double{kBias}).ir());
    conversion->eraseFromParent();
  }
}

}  // namespace

void bias_sums(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (depth_of(&instruction) != 0 &&
        llvm::isa<llvm::ConstantAggregateZero>(instruction.getOperand(kSumsOperand)))
      add_bias(instruction);
  }
}

}  // namespace transom::jit::matrices
