// LLVM cannot spill the registers of whole-wave mode, and crashes if it runs out. So in a block with many
// such results, each region ends before the next starts:
//
//   r = strict.wwm(f(set.inactive(x)))   =>   r = in_order(strict.wwm(f(set.inactive(in_order(x)))))
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

// The same value, behind a side effect that LLVM will neither merge with another nor move past one.
llvm::Value* in_program_order(llvm::Value* word, llvm::Instruction* place) {
  llvm::Type* type = word->getType();
  auto* identity = llvm::InlineAsm::get(llvm::FunctionType::get(type, {type}, false), "", "=v,0", true);
  llvm::CallInst* call = llvm::IRBuilder<>(place).CreateCall(identity, {word});
  call->setOnlyAccessesInaccessibleMemory();
  return call;
}

}  // namespace

void serialise_whole_wave_code(llvm::Function& function) {
  constexpr size_t kMaxResults = 32;
  for (llvm::BasicBlock& block : function) {
    std::vector<llvm::Instruction*> inputs;
    std::vector<llvm::Instruction*> results;
    for (llvm::Instruction& instruction : block) {
      const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (call == nullptr) continue;
      if (call->getIntrinsicID() == llvm::Intrinsic::amdgcn_set_inactive) inputs.push_back(&instruction);
      if (call->getIntrinsicID() == llvm::Intrinsic::amdgcn_strict_wwm) results.push_back(&instruction);
    }
    if (results.size() <= kMaxResults) continue;
    for (llvm::Instruction* input : inputs)
      input->setOperand(0, in_program_order(input->getOperand(0), input));
    for (llvm::Instruction* result : results) {
      llvm::Value* ordered = in_program_order(result, result->getNextNode());
      result->replaceUsesWithIf(ordered, [&](const llvm::Use& use) { return use.getUser() != ordered; });
    }
  }
}

}  // namespace transom::jit::workarounds
