// Lowers one kernel, with its own copy of every function that it reaches: the layout of shared memory and the
// floating-point mode both belong to the kernel.
#pragma once
#include <llvm/IR/Module.h>

#include <unordered_map>

#include "ptx-jit/ir/expr.h"
#include "ptx-jit/lower/table.h"
#include "ptx-jit/program/program.h"

namespace transom::jit::lower {

class Kernel {
 public:
  Kernel(llvm::Module& module, Program& program, const ptx::Function& entry, const Gpu& gpu,
         bool spills_shared, const std::vector<uint32_t>& block = {}, bool may_defer = true);
  // A deferred function, which gets a kernel that only calls it.
  Kernel(llvm::Module& module, Program& program, const ptx::Function& function, const Gpu& gpu,
         const Frame& frame);

  // Adds the kernel to the module. Leaves the register counts for the code generator to fill in.
  KernelResources lower();

  llvm::Module& module() const { return module_; }
  Program& program() const { return program_; }
  const ptx::Function& entry() const { return entry_; }
  const Gpu& gpu() const { return gpu_; }
  const Reach& reach() const { return reach_; }
  const KernelInterface& interface() const { return interface_; }
  bool spills_shared() const { return spills_shared_; }
  // Whether other parts of the kernel are compiled apart from this one, and so must not be assumed away.
  bool is_partial() const { return !reach_.deferred.empty() || !entry_.is_kernel; }
  KernelResources& resources() { return resources_; }

  llvm::Function* function(const ptx::Function& source) const { return functions_.at(&source); }
  const Operation& operation(const ptx::Unit& unit, std::string_view opcode);

  // Shared memory for the lowering's own use. It starts as junk.
  // Asking again under the same name gives the same bytes.
  llvm::Constant* private_lds(std::string_view name, uint32_t bytes);
  // Where dynamic shared memory starts, which is settled only once the kernel is lowered.
  Expr dynamic_shared_address(llvm::IRBuilderBase& builder);

  // If every single-precision operation is .ftz, the wave's mode does the flushing. Otherwise the mode keeps
  // subnormals, and instructions flush. `flushed` stands for whichever it turns out to be.
  Expr flushed(const Expr& single);
  void keep_subnormals() { keeps_subnormals_ = true; }

 private:
  void declare_functions();
  void describe_frame();
  void choose_subnormal_mode();
  void settle_shared_memory();
  llvm::Function* placeholder(const char* name, llvm::FunctionType* type);

  llvm::Module& module_;
  Program& program_;
  const ptx::Function& entry_;
  const Gpu& gpu_;
  const bool spills_shared_;
  const Reach reach_;
  const KernelInterface interface_;
  KernelResources resources_;
  std::unordered_map<const ptx::Function*, llvm::Function*> functions_;
  std::unordered_map<std::string_view, Operation> operations_;
  std::unordered_map<std::string_view, uint32_t> private_lds_;
  llvm::Function* launched_ = nullptr;
  uint32_t lds_bytes_;
  bool flushes_ = false;
  bool keeps_subnormals_ = false;
};

}  // namespace transom::jit::lower
