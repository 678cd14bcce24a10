// Expands the statements of ir/rounded.h into machine instructions.
#pragma once
#include <llvm/Pass.h>

#include "ptx-jit/target/gpus.h"

namespace transom::jit {

// Belongs after all scheduling, and before the passes that look for hazards.
llvm::Pass* create_rounding_pass(const Gpu& gpu);

}  // namespace transom::jit
