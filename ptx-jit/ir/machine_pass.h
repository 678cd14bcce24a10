// How one of our passes over machine code joins LLVM's.
#pragma once
#include <llvm/Pass.h>

#include "ptx-jit/target/gpus.h"

namespace transom::jit::inline ir {

// LLVM's passes by the names of their options. The first ends SSA form. The second follows all scheduling.
inline constexpr std::string_view kLiveVariables = "livevars";
inline constexpr std::string_view kHazardRecogniser = "post-RA-hazard-rec";

struct MachinePass {
  llvm::Pass* (*make)(const Gpu& gpu) = nullptr;
  std::string_view before = kHazardRecogniser;
};

}  // namespace transom::jit::inline ir
