#include "ptx-jit/passes/ranges.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "ptx-jit/ir/control_flow.h"

namespace transom::jit::passes {
namespace {

bool is_bounded_type(const llvm::Type& type) {
  return type.isIntegerTy() ||
         (type.isPointerTy() && type.getPointerAddressSpace() == llvm::AMDGPUAS::LOCAL_ADDRESS);
}

// The values of which it is one, in this lane or in another.
llvm::SmallVector<llvm::Value*> choices_of(llvm::Instruction& instruction) {
  if (llvm::isa<llvm::PHINode, llvm::FreezeInst>(instruction))
    return llvm::to_vector(instruction.operand_values());
  if (llvm::isa<llvm::SelectInst>(instruction)) return {instruction.getOperand(1), instruction.getOperand(2)};
  if (intrinsic_of(&instruction) == llvm::Intrinsic::amdgcn_ds_bpermute) return {instruction.getOperand(1)};
  if (intrinsic_of(&instruction) == llvm::Intrinsic::amdgcn_readlane) return {instruction.getOperand(0)};
  // As issue_together() makes it.
  auto* part = llvm::dyn_cast<llvm::ExtractValueInst>(&instruction);
  auto* call = part != nullptr ? llvm::dyn_cast<llvm::CallInst>(part->getAggregateOperand()) : nullptr;
  if (call != nullptr && call->isInlineAsm()) return {call->getArgOperand(part->getIndices()[0])};
  return {};
}

}  // namespace

Ranges::Ranges(llvm::Function& function) : evolution_(function) {
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    for (llvm::Instruction& instruction : *block) {
      if (is_bounded_type(*instruction.getType()))
        known_.try_emplace(&instruction, of(&instruction).intersectWith(from_operands(instruction)));
    }
  }
}

llvm::ConstantRange Ranges::of(llvm::Value* value) {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  llvm::ScalarEvolution& scalars = evolution_.scalars;
  const llvm::SCEV* number =
      value->getType()->isPointerTy() ? evolution_.address_of(value) : scalars.getSCEV(value);
  return scalars.getUnsignedRange(number).intersectWith(scalars.getSignedRange(number));
}

llvm::ConstantRange Ranges::from_operands(llvm::Instruction& instruction) {
  using namespace llvm::PatternMatch;
  const unsigned bits = evolution_.scalars.getTypeSizeInBits(instruction.getType());
  const auto operand = [&](unsigned index) { return of(instruction.getOperand(index)); };
  if (const auto choices = choices_of(instruction); !choices.empty()) {
    auto range = llvm::ConstantRange::getEmpty(bits);
    for (llvm::Value* choice : choices) range = range.unionWith(of(choice));
    return range;
  }
  if (match(&instruction, m_PtrAdd(m_Value(), m_Value())))
    return operand(0).add(operand(1).sextOrTrunc(bits));
  if (auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(&instruction))
    return operand(0).binaryOp(operation->getOpcode(), operand(1));
  if (llvm::isa<llvm::SExtInst>(instruction)) return operand(0).signExtend(bits);
  if (llvm::isa<llvm::ZExtInst, llvm::TruncInst, llvm::IntToPtrInst, llvm::PtrToIntInst>(instruction) &&
      is_bounded_type(*instruction.getOperand(0)->getType()))
    return operand(0).zextOrTrunc(bits);
  return llvm::ConstantRange::getFull(bits);
}

}  // namespace transom::jit::passes
