// LLVM sinks a load into a later block unless something that may store follows it, and takes neither a fence
// nor a barrier for that. An empty statement counts as a store in machine code alone, so uniform loads may
// still be scalar:
//
//   x = load p; fence release   =>   x = load p; asm "" ~{memory}; fence release
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>

#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

void keep_loads_before(llvm::FenceInst& fence) {
  if (!llvm::isReleaseOrStronger(fence.getOrdering())) return;
  llvm::IRBuilder<> builder(&fence);
  auto* signature = llvm::FunctionType::get(builder.getVoidTy(), false);
  builder.CreateCall(llvm::InlineAsm::get(signature, "", "~{memory}", true))
      ->setOnlyAccessesInaccessibleMemory();
}

}  // namespace

void keep_loads_before_fences(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (auto* fence = llvm::dyn_cast<llvm::FenceInst>(&instruction)) keep_loads_before(*fence);
  }
}

}  // namespace transom::jit::workarounds
