// Turns optimised IR into machine code. LLVM makes it; comgr links it and reads its metadata.
#pragma once
#include <map>
#include <string>
#include <string_view>

#include "ptx-jit/compiler/comgr.h"
#include "ptx-jit/ir/machine_pass.h"
#include "ptx-jit/ir/target.h"

namespace transom::jit {

struct MachineCode {
  std::string bytes;
  std::map<std::string, RegisterCounts> registers;  // By kernel. Empty for assembly.
  unsigned spills = 0;
};

MachineCode generate_code_object(llvm::Module& module, const Target& target, llvm::ArrayRef<MachinePass> own);
MachineCode generate_assembly(llvm::Module& module, const Target& target, llvm::ArrayRef<MachinePass> own);
std::string code_generator_version();

}  // namespace transom::jit
