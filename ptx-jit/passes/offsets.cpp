// An access can add a 32-bit offset to a uniform base itself, but the back end sees that only within one
// block. An offset that stays the same in a loop has been hoisted by then, so its extension is repeated at
// the sum:
//
//   wide = zext offset
//   loop: load (base + wide)     =>     loop: load (base + zext offset)
#include <llvm/Analysis/UniformityAnalysis.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "ptx-jit/passes/accesses.h"
#include "ptx-jit/passes/passes.h"

namespace transom::jit::passes {
namespace {

using namespace llvm::PatternMatch;

// Null unless the address is a sum of two values, but for casts and constants.
llvm::Instruction* sum_behind(llvm::Value* address) {
  llvm::Value* inner = nullptr;
  if (match(address, m_IntToPtr(m_Value(inner))) || match(address, m_Add(m_Value(inner), m_ConstantInt())) ||
      match(address, m_PtrAdd(m_Value(inner), m_ConstantInt())))
    return sum_behind(inner);
  const bool is_sum =
      match(address, m_Add(m_Value(), m_Value())) || match(address, m_PtrAdd(m_Value(), m_Value()));
  return is_sum ? llvm::dyn_cast<llvm::Instruction>(address) : nullptr;
}

class OffsetPass : public llvm::FunctionPass {
 public:
  OffsetPass() : FunctionPass(identity) {}

  llvm::StringRef getPassName() const override { return "Extend offsets where they are added"; }

  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override {
    usage.addRequired<llvm::UniformityInfoWrapperPass>();
    usage.setPreservesCFG();
  }

  bool runOnFunction(llvm::Function& function) override {
    const auto& uniformity = getAnalysis<llvm::UniformityInfoWrapperPass>().getUniformityInfo();
    llvm::SetVector<llvm::Use*> hoisted;
    for (llvm::Instruction& access : llvm::instructions(function)) {
      const llvm::Use* address = global_address_of(access);
      llvm::Instruction* sum = address != nullptr ? sum_behind(address->get()) : nullptr;
      if (sum == nullptr || sum->getParent() != access.getParent()) continue;
      for (llvm::Use& term : sum->operands()) {
        const auto* extension = llvm::dyn_cast<llvm::ZExtInst>(term);
        if (extension != nullptr && extension->getSrcTy()->isIntegerTy(32) &&
            extension->getParent() != sum->getParent() && uniformity.isDivergent(extension) &&
            !uniformity.isDivergentUse(sum->getOperandUse(1 - term.getOperandNo())))
          hoisted.insert(&term);
      }
    }
    for (llvm::Use* term : hoisted) {
      llvm::Instruction* copy = llvm::cast<llvm::Instruction>(term->get())->clone();
      copy->insertBefore(llvm::cast<llvm::Instruction>(term->getUser())->getIterator());
      term->set(copy);
    }
    return !hoisted.empty();
  }

 private:
  static inline char identity = 0;
};

}  // namespace

llvm::Pass* create_offset_pass(const Gpu& /*gpu*/) { return new OffsetPass; }

}  // namespace transom::jit::passes
