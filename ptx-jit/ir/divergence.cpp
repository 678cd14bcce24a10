#include "ptx-jit/ir/divergence.h"

#include <llvm/Analysis/CycleAnalysis.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/PassInstrumentation.h>
#include <llvm/Target/TargetMachine.h>

namespace transom::jit::inline ir {
namespace {

const llvm::UniformityInfo& analyse(llvm::Function& function, const Target& target,
                                    llvm::FunctionAnalysisManager& manager) {
  manager.registerPass(
      [&] { return reinterpret_cast<llvm::TargetMachine*>(target.machine())->getTargetIRAnalysis(); });
  manager.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  manager.registerPass([] { return llvm::CycleAnalysis(); });
  manager.registerPass([] { return llvm::DominatorTreeAnalysis(); });
  manager.registerPass([] { return llvm::UniformityInfoAnalysis(); });
  return manager.getResult<llvm::UniformityInfoAnalysis>(function);
}

}  // namespace

Divergence::Divergence(llvm::Function& function, const Target& target)
    : lanes(analyse(function, target, manager)) {}

}  // namespace transom::jit::inline ir
