#include "ptx-jit/compiler/code_generator.h"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/PassInfo.h>
#include <llvm/Target/TargetMachine.h>

#include "support/text.h"

namespace transom::jit {
namespace {

// LLVM's own passes, with ours among them.
class BackEnd : public llvm::legacy::PassManager {
 public:
  BackEnd(const Gpu& gpu, llvm::ArrayRef<MachinePass> own) : gpu_(gpu), own_(own) {}

  void add(llvm::Pass* pass) override {
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    for (const MachinePass& own : own_) {
      if (info != nullptr && info->getPassArgument() == llvm::StringRef(own.before))
        PassManager::add(own.make(gpu_));
    }
    PassManager::add(pass);
  }

 private:
  const Gpu& gpu_;
  llvm::ArrayRef<MachinePass> own_;
};

void keep_first_error(const llvm::DiagnosticInfo* diagnostic, void* context) {
  auto& message = *static_cast<std::string*>(context);
  if (diagnostic->getSeverity() != llvm::DS_Error || !message.empty()) return;
  llvm::raw_string_ostream stream(message);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

std::string emit(llvm::Module& module, const Target& target, llvm::ArrayRef<MachinePass> own,
                 llvm::CodeGenFileType type) {
  std::string error;
  module.getContext().setDiagnosticHandlerCallBack(keep_first_error, &error);
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  {
    BackEnd back_end(target.gpu(), own);
    // LLVM's C handle is the object's address.
    reinterpret_cast<llvm::TargetMachine*>(target.machine())
        ->addPassesToEmitFile(back_end, stream, nullptr, type);
    back_end.run(module);
  }
  module.getContext().setDiagnosticHandlerCallBack(nullptr);
  if (!error.empty()) {
    throw Error(Error::Kind::kCompilerFailed,
                text("LLVM could not generate code: {}", error.substr(0, error.find('\n'))));
  }
  return std::string(bytes);
}

}  // namespace

MachineCode generate_code_object(llvm::Module& module, const Target& target,
                                 llvm::ArrayRef<MachinePass> own) {
  MachineCode code{link_code_object(emit(module, target, own, llvm::CodeGenFileType::ObjectFile))};
  code.registers = read_register_counts(code.bytes);
  return code;
}

MachineCode generate_assembly(llvm::Module& module, const Target& target, llvm::ArrayRef<MachinePass> own) {
  return {emit(module, target, own, llvm::CodeGenFileType::AssemblyFile)};
}

std::string code_generator_version() { return "LLVM " LLVM_VERSION_STRING ", " + comgr_version(); }

}  // namespace transom::jit
