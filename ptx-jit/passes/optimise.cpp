// nvcc has already optimised the PTX, so LLVM's default pipelines would mostly cost time. What runs here
// removes what lowering adds, and undoes what only suits NVIDIA's hardware.
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/CycleInfo.h>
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

template <class Pass>
void run_on_functions(llvm::Module& module, Pass pass) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) pass(function);
  }
}

bool is_kernel(const llvm::Function& function) {
  return function.getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL;
}

void recover_address_spaces(llvm::Module& module, const Target& target) {
  // Each round can free a local variable that holds a pointer for the next.
  constexpr int kMaxRounds = 3;
  for (int round = 0; round < kMaxRounds; ++round) {
    bool changed = false;
    run_on_functions(module, [&](llvm::Function& function) { changed |= recover_pointers(function); });
    if (!changed) break;
    run_llvm_passes(module, target, "function(adce,sroa)");
  }
  narrow_generic_accesses(module);
}

// Nothing may combine instructions after this, as that would undo it.
void choose_instructions(llvm::Module& module, const Target& target) {
  run_on_functions(module, divide_long_blocks);
  // Only gfx9 has instructions for pairs of floats.
  if (target.gpu().generation == 9) {
    run_llvm_passes(module, target,
                    "function(slp-vectorizer,vector-combine,instcombine<no-verify-fixpoint>)");
    run_on_functions(module, hoist_vectorised_code);
  }
  run_llvm_passes(module, target, "function(load-store-vectorizer)");
  run_on_functions(module, [&](llvm::Function& function) {
    shorten_addresses(function, target);
    expose_local_arrays(function);
    if (is_kernel(function)) gather_argument_reads(function);
  });
  run_llvm_passes(module, target, "function(early-cse,adce)");
}

bool has_irreducible_loop(llvm::Function& function) {
  if (function.isDeclaration()) return false;
  llvm::CycleInfo cycles;
  cycles.compute(function);
  return llvm::any_of(function, [&](const llvm::BasicBlock& block) {
    const llvm::Cycle* cycle = cycles.getCycle(&block);
    return cycle != nullptr && !cycle->isReducible();
  });
}

}  // namespace

void optimise(llvm::Module& module, const Target& target, const Specialisation& specialisation) {
  run_on_functions(module, settle_floats);
  link_device_library(module, "transom.texture.");
  target.set_attributes(module);
  plan_inlining(module);
  warps::inline_waiting_functions(module);
  run_llvm_passes(module, target, "function(sroa),always-inline,globaldce,function(sroa,instsimplify)");
  recover_address_spaces(module, target);
  run_on_functions(module, [&](llvm::Function& function) {
    if (is_kernel(function)) fold_known_words(function, specialisation.words);
  });

  // nvcc cannot unroll a loop that counts to warpSize.
  run_llvm_passes(
      module, target,
      "function(infer-address-spaces,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
      "loop(loop-unroll-full),sroa,instsimplify,simplifycfg)");
  warps::schedule_threads(module, target.gpu());
  if (!specialisation.words.empty()) {
    run_llvm_passes(module, target,
                    "function(correlated-propagation,sccp,simplifycfg,loop(indvars,loop-deletion),"
                    "loop-unroll<O3;no-runtime;no-peeling>,sroa)");
  }
  run_llvm_passes(
      module, target,
      "function(early-cse,correlated-propagation,simplifycfg,instcombine<no-verify-fixpoint>,adce,"
      "infer-alignment)");
}

void prepare_for_back_end(llvm::Module& module, const Target& target) {
  choose_instructions(module, target);
  if (llvm::Function* trap = module.getFunction(kTrapPlaceholder)) {
    trap->replaceAllUsesWith(llvm::Intrinsic::getOrInsertDeclaration(&module, llvm::Intrinsic::trap));
    trap->eraseFromParent();
  }
  link_device_library(module);
  target.set_attributes(module);
  run_llvm_passes(module, target, "globaldce,amdgpu-attributor");
  // The back end would give such a loop a header with several latches, and then lose a predicate of that
  // header.
  if (llvm::any_of(module, has_irreducible_loop))
    run_llvm_passes(module, target, "function(lower-switch,fix-irreducible,loop-simplify)");
  for (llvm::Function& function : module) work_around_back_end(function, target.gpu());
}

}  // namespace transom::jit::passes
