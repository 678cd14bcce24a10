// nvcc has already optimised the PTX, so LLVM's default pipelines would mostly cost time. What runs here
// removes what lowering adds, and undoes what only suits NVIDIA's hardware.
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "ptx-jit/passes/passes.h"
#include "ptx-jit/passes/target.h"

namespace transom::jit::passes {
namespace {

// Through LLVM's C interface, as PassBuilder.h alone takes longer to compile than this whole folder.
void run_llvm_passes(llvm::Module& module, const Target& target, const char* pipeline) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), pipeline, target.machine(), options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw Error(Error::Kind::kCompilerFailed, llvm::toString(llvm::unwrap(error)));
}

// The hardware's conversions to 32 bits saturate and turn NaN into zero, which LLVM 19 does not know. This
// runs last, and fences the conversion in, so that nothing can exploit its being undefined out of range.
void use_saturating_conversions(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr || !call->getType()->isIntegerTy(32)) continue;
    const bool is_signed = call->getIntrinsicID() == llvm::Intrinsic::fptosi_sat;
    if (!is_signed && call->getIntrinsicID() != llvm::Intrinsic::fptoui_sat) continue;
    llvm::IRBuilder<> builder(&instruction);
    llvm::Value* source = call->getArgOperand(0);
    source = builder.CreateArithmeticFence(source, source->getType());
    instruction.replaceAllUsesWith(builder.CreateFreeze(is_signed
                                                            ? builder.CreateFPToSI(source, call->getType())
                                                            : builder.CreateFPToUI(source, call->getType())));
    instruction.eraseFromParent();
  }
}

}  // namespace

void optimise(llvm::Module& module, const Target& target) {
  target.set_attributes(module);
  plan_inlining(module);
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

  run_llvm_passes(
      module, target,
      "function(infer-address-spaces,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
      "loop-mssa(licm),correlated-propagation,simplifycfg,instcombine<no-verify-fixpoint>,adce)");
  link_device_library(module);
  target.set_attributes(module);
  run_llvm_passes(module, target, "globaldce,amdgpu-attributor");
  for (llvm::Function& function : module) use_saturating_conversions(function);
}

}  // namespace transom::jit::passes
