// Our passes over machine code. They run after all scheduling, and before LLVM looks for hazards.
#pragma once
#include <llvm/Pass.h>

#include "ptx-jit/target/gpus.h"

namespace transom::jit {

using MachinePassMaker = llvm::Pass* (*)(const Gpu& gpu);

// Expands the statements of ir/rounded.h.
llvm::Pass* create_rounding_pass(const Gpu& gpu);
llvm::Pass* create_vcc_wait_pass(const Gpu& gpu);

}  // namespace transom::jit
