// One GPU, as LLVM knows it.
#pragma once
#include <llvm-c/TargetMachine.h>
#include <llvm/IR/Module.h>

#include <memory>

#include "ptx-jit/client/translator.h"

namespace transom::jit::inline ir {

class Target {
 public:
  // The options are LLVM's own, and hold for the whole process.
  explicit Target(const Gpu& gpu, const std::vector<std::string>& options = {});
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  ~Target();

  const Gpu& gpu() const { return gpu_; }
  LLVMTargetMachineRef machine() const { return machine_; }
  std::unique_ptr<llvm::Module> create_module(llvm::LLVMContext& context) const;
  void set_attributes(llvm::Module& module) const;
  void run_llvm_passes(llvm::Module& module, const char* pipeline) const;

 private:
  const Gpu& gpu_;
  LLVMTargetMachineRef machine_;
};

}  // namespace transom::jit::inline ir
