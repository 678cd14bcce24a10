#include "ptx-jit/compiler/code_generator.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "ptx-jit/ir/module.h"
#include "support/text.h"

namespace transom::jit {
namespace {

// Of instructions, before registers are allocated.
enum class Order : uint8_t { kScheduled, kAsWritten };

// Which of LLVM's two instruction schedulers is left out, if any. The later would undo our order round MFMAs.
llvm::StringRef unwanted_scheduler(const llvm::Module& module, const Gpu& gpu, Order order) {
  if (order == Order::kAsWritten) return "machine-scheduler";
  const auto has_products = [](const llvm::Function& function) {
    return function.getFnAttribute(kHidesLatencies).getValueAsString() == kOfProducts;
  };
  return gpu.is_instinct() && llvm::any_of(module, has_products) ? "postmisched" : "";
}

// LLVM's own passes, with ours among them.
class BackEnd : public llvm::legacy::PassManager {
 public:
  BackEnd(const Gpu& gpu, llvm::ArrayRef<MachinePass> own, llvm::StringRef unwanted)
      : gpu_(gpu), own_(own), unwanted_(unwanted) {}

  void add(llvm::Pass* pass) override {
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    for (const MachinePass& own : own_) {
      if (info != nullptr && info->getPassArgument() == llvm::StringRef(own.before))
        PassManager::add(own.make(gpu_));
    }
    if (!unwanted_.empty() && info != nullptr && info->getPassArgument() == unwanted_) {
      delete pass;
      return;
    }
    PassManager::add(pass);
  }

 private:
  const Gpu& gpu_;
  llvm::ArrayRef<MachinePass> own_;
  llvm::StringRef unwanted_;
};

void keep_first_error(const llvm::DiagnosticInfo* diagnostic, void* context) {
  auto& message = *static_cast<std::string*>(context);
  if (diagnostic->getSeverity() != llvm::DS_Error || !message.empty()) return;
  llvm::raw_string_ostream stream(message);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

// LLVM sets two scalar registers aside for long branches, and does not save them even if they are the
// caller's. Without that, it finds free ones at each branch. The option is for the whole module.
void keep_callers_registers(const llvm::Module& module) {
  const bool has_callee = llvm::any_of(module, [](const llvm::Function& function) {
    return !function.isDeclaration() && function.getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL;
  });
  static_cast<llvm::cl::opt<double>*>(llvm::cl::getRegisteredOptions()["amdgpu-long-branch-factor"])
      ->setValue(has_callee ? 0.0 : 1.0);
}

std::string emit(llvm::Module& module, const Target& target, llvm::ArrayRef<MachinePass> own, Order order,
                 llvm::CodeGenFileType type) {
  keep_callers_registers(module);
  std::string error;
  module.getContext().setDiagnosticHandlerCallBack(keep_first_error, &error);
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  {
    BackEnd back_end(target.gpu(), own, unwanted_scheduler(module, target.gpu(), order));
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

// nvcc has ordered the instructions to fit 255 registers. LLVM's scheduler may start so many loads early that
// they no longer do.
// Code generation changes a module, so each attempt has a copy.
MachineCode best_attempt(const llvm::Module& module,
                         llvm::function_ref<MachineCode(llvm::Module&, Order)> attempt) {
  MachineCode scheduled = attempt(*llvm::CloneModule(module), Order::kScheduled);
  if (scheduled.spills == 0) return scheduled;
  const MachineCode as_written = attempt(*llvm::CloneModule(module), Order::kAsWritten);
  return as_written.spills <= scheduled.spills ? as_written : scheduled;
}

}  // namespace

MachineCode generate_code_object(llvm::Module& module, const Target& target,
                                 llvm::ArrayRef<MachinePass> own) {
  return best_attempt(module, [&](llvm::Module& copy, Order order) {
    MachineCode code{link_code_object(emit(copy, target, own, order, llvm::CodeGenFileType::ObjectFile))};
    code.registers = read_register_counts(code.bytes);
    for (const auto& [name, registers] : code.registers) code.spills += registers.spilled;
    return code;
  });
}

MachineCode generate_assembly(llvm::Module& module, const Target& target, llvm::ArrayRef<MachinePass> own) {
  return best_attempt(module, [&](llvm::Module& copy, Order order) {
    MachineCode code{emit(copy, target, own, order, llvm::CodeGenFileType::AssemblyFile)};
    for (llvm::StringRef line : llvm::split(code.bytes, '\n')) {
      if (line = line.trim(); line.consume_front(".vgpr_spill_count:")) code.spills += std::stoul(line.str());
    }
    return code;
  });
}

std::string code_generator_version() { return "LLVM " LLVM_VERSION_STRING ", " + comgr_version(); }

}  // namespace transom::jit
