#pragma once
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Operator.h>

#include "ptx-jit/ir/control_flow.h"
#include "ptx-jit/ir/matrices.h"

namespace transom::jit::inline ir {

// An address, taken apart into terms and a constant.
struct AddressSum {
  explicit AddressSum(llvm::Value* pointer) : type(pointer->getType()) { add(pointer, 0); }

  void add(llvm::Value* value, int depth) {
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value)) {
      constant += number->getSExtValue();
      return;
    }
    const auto* operation = llvm::dyn_cast<llvm::Operator>(value);
    const auto* bits = llvm::dyn_cast<llvm::PossiblyDisjointInst>(value);
    const auto* step = llvm::dyn_cast<llvm::GEPOperator>(value);
    const unsigned opcode = operation != nullptr && depth < 10 ? operation->getOpcode() : 0;
    if ((opcode == llvm::Instruction::AddrSpaceCast && value->getType()->getPointerAddressSpace() == 0) ||
        intrinsic_of(value) == llvm::Intrinsic::amdgcn_addrspacecast_nonnull) {
      type = operation->getOperand(0)->getType();
      add(operation->getOperand(0), depth + 1);
    } else if (opcode == llvm::Instruction::IntToPtr || opcode == llvm::Instruction::Trunc) {
      add(operation->getOperand(0), depth + 1);
    } else if (opcode == llvm::Instruction::Add ||
               (opcode == llvm::Instruction::Or && bits != nullptr && bits->isDisjoint()) ||
               (opcode == llvm::Instruction::GetElementPtr && step->getSourceElementType()->isIntegerTy(8))) {
      for (llvm::Value* part : operation->operands()) add(part, depth + 1);
    } else {
      terms.push_back(value);
    }
  }

  llvm::Type* type;
  Words terms;
  int64_t constant = 0;
};

}  // namespace transom::jit::inline ir
