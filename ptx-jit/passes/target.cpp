#include "ptx-jit/passes/target.h"

#include <llvm-c/Support.h>
#include <llvm-c/Target.h>

namespace transom::jit::passes {
namespace {

constexpr const char* kTriple = "amdgcn-amd-amdhsa";

}  // namespace

Target::Target(const Gpu& gpu) : gpu_(gpu) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
  constexpr const char* kOptions[] = {"transom-jit", "-disable-promote-alloca-to-lds", "-amdgpu-sdwa-peephole=0",
      "-sgpr-regalloc=basic", "-amdgpu-prealloc-sgpr-spill-vgprs", "-disable-postra-machine-sink",
      "-cgpp-huge-func=200", "-amdgpu-scalar-ir-passes=0", "-amdgpu-load-store-vectorizer=0"};
  LLVMParseCommandLineOptions(std::size(kOptions), kOptions, nullptr);
  machine_ = LLVMCreateTargetMachine(LLVMGetTargetFromName("amdgcn"), kTriple, std::string(gpu.name).c_str(),
                                     "", LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
}

Target::~Target() { LLVMDisposeTargetMachine(machine_); }

std::unique_ptr<llvm::Module> Target::create_module(llvm::LLVMContext& context) const {
  auto module = std::make_unique<llvm::Module>("ptx", context);
  module->setTargetTriple(llvm::Triple(kTriple));
  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine_);
  LLVMSetModuleDataLayout(llvm::wrap(module.get()), layout);
  LLVMDisposeTargetData(layout);
  module->addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", 500);
  return module;
}

void Target::set_attributes(llvm::Module& module) const {
  // The kernel ABI passes none of these.
  constexpr const char* kAbsentInputs[] = {"amdgpu-no-implicitarg-ptr", "amdgpu-no-hostcall-ptr",
                                           "amdgpu-no-heap-ptr",        "amdgpu-no-multigrid-sync-arg",
                                           "amdgpu-no-default-queue",   "amdgpu-no-completion-action",
                                           "amdgpu-no-queue-ptr"};
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("target-cpu", gpu_.name);
    function.addFnAttr("target-features", gpu_.wave_size == 32 ? "+wavefrontsize32" : "+wavefrontsize64");
    for (const char* input : kAbsentInputs) function.addFnAttr(input);
  }
}

}  // namespace transom::jit::passes
