#pragma once
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

namespace transom::jit::inline ir {

// A constant of up to 64 bits that LLVM cannot see, or take for another, but knows to be uniform.
inline llvm::Value* hidden(llvm::IRBuilderBase& builder, llvm::Constant* constant) {
  const unsigned bits = constant->getType()->getPrimitiveSizeInBits();
  llvm::Type* word = builder.getIntNTy(bits > 32 ? 64 : 32);
  llvm::Value* plain = builder.CreateZExt(builder.CreateBitCast(constant, builder.getIntNTy(bits)), word);
  auto* identity = llvm::InlineAsm::get(llvm::FunctionType::get(word, {word}, false), "", "=s,0", false);
  llvm::CallInst* call = builder.CreateCall(identity, {plain});
  call->setOnlyAccessesInaccessibleMemory();
  return builder.CreateBitCast(builder.CreateTrunc(call, builder.getIntNTy(bits)), constant->getType());
}

// A uniform word that the back end sees through only once it has chosen its instructions, at no cost.
inline llvm::Value* hidden_from_selection(llvm::IRBuilderBase& builder, llvm::Value* word) {
  return builder.CreateIntrinsic(llvm::Intrinsic::amdgcn_readfirstlane, {word->getType()}, {word});
}

}  // namespace transom::jit::inline ir
