#pragma once
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

namespace transom::jit::inline ir {

// LLVM's scalar evolution of one function, with all that it needs.
struct Evolution {
  explicit Evolution(llvm::Function& function)
      : libraries(function.getParent()->getTargetTriple()),
        library(libraries),
        assumptions(function),
        dominators(function),
        loops(dominators),
        scalars(function, library, assumptions, dominators, loops) {}

  // As an integer. LLVM's own would stop at `inttoptr`.
  const llvm::SCEV* address_of(llvm::Value* pointer) {
    using namespace llvm::PatternMatch;
    llvm::Type* type = scalars.getEffectiveSCEVType(pointer->getType());
    llvm::Value *base = nullptr, *number = nullptr;
    if (match(pointer, m_IntToPtr(m_Value(number))))
      return scalars.getTruncateOrZeroExtend(scalars.getSCEV(number), type);
    if (match(pointer, m_PtrAdd(m_Value(base), m_Value(number))))
      return scalars.getAddExpr(address_of(base),
                                scalars.getTruncateOrSignExtend(scalars.getSCEV(number), type));
    return scalars.getPtrToIntExpr(scalars.getSCEV(pointer), type);
  }

  llvm::TargetLibraryInfoImpl libraries;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::ScalarEvolution scalars;
};

}  // namespace transom::jit::inline ir
