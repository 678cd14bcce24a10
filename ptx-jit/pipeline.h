// Every pass between lowering and machine code, by name and in order.
#pragma once
#include <llvm/IR/Module.h>

#include <string>
#include <vector>

#include "ptx-jit/inspection.h"
#include "ptx-jit/ir/machine_pass.h"
#include "ptx-jit/ir/target.h"

namespace transom::jit {

struct Compilation {
  llvm::Module& module;
  const Target& target;
  const Request& request;
  Inspection& inspection;
  std::vector<KernelResources>& resources;  // Of the request's kernels.
};

std::vector<PassName> pass_names();
// A Markdown table, for the manual.
std::string pass_table();

// Runs those on IR.
void run_passes(const Compilation& compilation);
// Those that are left for the code generator.
std::vector<MachinePass> machine_passes(const Compilation& compilation);

}  // namespace transom::jit
