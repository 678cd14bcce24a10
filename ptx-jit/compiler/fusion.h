#pragma once
#include <llvm/IR/Module.h>

#include <span>

#include "ptx-jit/ir/target.h"

namespace transom::jit {

// Adds kFusedKernel to an empty module. Each part is the finished IR of one kernel that has footprints.
void fuse_kernels(llvm::Module& module, const Target& target, std::span<const std::string_view> parts);

}  // namespace transom::jit
