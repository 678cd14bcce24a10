#pragma once
#include <llvm/Analysis/UniformityAnalysis.h>

#include "ptx-jit/ir/evolution.h"
#include "ptx-jit/ir/target.h"

namespace transom::jit::inline ir {

// Adds which values the back end will keep in vector registers. It knows nothing of later instructions.
struct Divergence : Evolution {
  Divergence(llvm::Function& function, const Target& target);

  llvm::FunctionAnalysisManager manager;  // LLVM has no other way to run that analysis.
  const llvm::UniformityInfo& lanes;
};

}  // namespace transom::jit::inline ir
