#include "ptx-jit/ir/target.h"

#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>

namespace transom::jit::inline ir {
namespace {

constexpr const char* kTriple = "amdgcn-amd-amdhsa";

void set_llvm_options(const std::vector<std::string>& options) {
  std::vector<const char*> arguments{
      "LLVM",
      "-disable-promote-alloca-to-lds",  // The translator has laid out LDS.
      "-cgpp-huge-func=200",  // Below this many blocks, CodeGenPrepare starts again after some changes.
      "-fast-cluster-threshold=30",  // The exact way to cluster accesses is cubic in their number.
      "-misched=transom",            // See passes/latencies.cpp.
      "-slp-vectorize-hor=0",        // There are no instructions that reduce a vector.
      // These would only repeat what nvcc and the translator have done.
      "-amdgpu-scalar-ir-passes=0", "-amdgpu-load-store-vectorizer=0"};
  for (const std::string& option : options) arguments.push_back(option.c_str());
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  if (!llvm::cl::ParseCommandLineOptions(arguments.size(), arguments.data(), "", &stream))
    throw Error(Error::Kind::kCompilerFailed, complaint.substr(0, complaint.find('\n')));
}

}  // namespace

Target::Target(const Gpu& gpu, const std::vector<std::string>& options) : gpu_(gpu) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
  LLVMInitializeAMDGPUAsmParser();
  set_llvm_options(options);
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

// Through LLVM's C interface, as PassBuilder.h alone takes longer to compile than this whole folder.
void Target::run_llvm_passes(llvm::Module& module, const char* pipeline) const {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), pipeline, machine_, options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw Error(Error::Kind::kCompilerFailed, llvm::toString(llvm::unwrap(error)));
}

}  // namespace transom::jit::inline ir
