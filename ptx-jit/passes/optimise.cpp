// nvcc has already optimised the PTX, so LLVM's default pipelines would mostly cost time. What runs here
// removes what lowering adds, and undoes what only suits NVIDIA's hardware.
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/Support/Error.h>

#include "ptx-jit/passes/passes.h"
#include "ptx-jit/passes/target.h"
#include "ptx-jit/warps/scheduling.h"

namespace transom::jit::passes {
namespace {

// Through LLVM's C interface, as PassBuilder.h alone takes longer to compile than this whole folder.
void run_llvm_passes(llvm::Module& module, const Target& target, const char* pipeline) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), pipeline, target.machine(), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw Error(Error::Kind::kCompilerFailed, llvm::toString(llvm::unwrap(error)));
}

}  // namespace

void optimise(llvm::Module& module, const Target& target, const Specialisation& specialisation) {
  link_device_library(module, "transom.texture.");
  target.set_attributes(module);
  plan_inlining(module);
  warps::inline_waiting_functions(module);
  run_llvm_passes(module, target, "function(sroa),always-inline,globaldce,function(sroa,instsimplify)");

  // Each round can free a local variable that holds a pointer for the next.
  constexpr int kMaxRounds = 3;
  for (int round = 0; round < kMaxRounds; ++round) {
    bool changed = false;
    for (llvm::Function& function : module)
      changed |= !function.isDeclaration() && recover_pointers(function);
    if (!changed) break;
    run_llvm_passes(module, target, "function(adce,sroa)");
  }
  narrow_generic_accesses(module);
  for (llvm::Function& function : module) fold_known_words(function, specialisation.words);

  run_llvm_passes(
      module, target,
      "function(infer-address-spaces,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>)");
  warps::schedule_threads(module, target.gpu());
  run_llvm_passes(
      module, target,
      "function(early-cse,correlated-propagation,simplifycfg,instcombine<no-verify-fixpoint>,adce,"
      "infer-alignment,load-store-vectorizer)");
  if (llvm::Function* trap = module.getFunction(kTrapPlaceholder)) {
    trap->replaceAllUsesWith(llvm::Intrinsic::getDeclaration(&module, llvm::Intrinsic::trap));
    trap->eraseFromParent();
  }
  link_device_library(module);
  target.set_attributes(module);
  run_llvm_passes(module, target, "globaldce,amdgpu-attributor");
  for (llvm::Function& function : module) work_around_back_end(function, target.gpu());
}

}  // namespace transom::jit::passes
