// Turns optimised IR into machine code. LLVM makes it; comgr links it and reads its metadata.
#pragma once
#include <map>
#include <string>
#include <string_view>

#include "ptx-jit/compiler/comgr.h"
#include "ptx-jit/compiler/machine_passes.h"
#include "ptx-jit/passes/target.h"

namespace transom::jit {

struct MachineCode {
  std::string bytes;
  std::map<std::string, RegisterCounts> registers;  // By kernel. Empty for assembly.
};

MachineCode generate_code_object(llvm::Module& module, const passes::Target& target,
                                 llvm::ArrayRef<MachinePassMaker> own);
MachineCode generate_assembly(llvm::Module& module, const passes::Target& target,
                              llvm::ArrayRef<MachinePassMaker> own);
std::string code_generator_version();

}  // namespace transom::jit
