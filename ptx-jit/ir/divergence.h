#pragma once
#include <llvm/Analysis/UniformityAnalysis.h>

#include "ptx-jit/ir/evolution.h"
#include "ptx-jit/ir/target.h"

namespace transom::jit::inline ir {

// Which values the back end will keep in vector registers. It knows nothing of later instructions.
struct Divergence {
  Divergence(llvm::Function& function, const Target& target);

  llvm::FunctionAnalysisManager manager;  // LLVM has no other way to run that analysis.
  const llvm::UniformityInfo& lanes;
};

// How values change from round to round of a loop, and from lane to lane.
struct Variation : Evolution, Divergence {
  Variation(llvm::Function& function, const Target& target)
      : Evolution(function), Divergence(function, target) {}
};

}  // namespace transom::jit::inline ir
