// How one of our passes joins those of LLVM's code generator.
#pragma once
#include <llvm/Pass.h>

#include "ptx-jit/target/gpus.h"

namespace transom::jit::inline ir {

// LLVM's passes, in order, by the names of their options.
inline constexpr std::string_view kFeatureCheck = "amdgpu-remove-incompatible-functions";
inline constexpr std::string_view kStructuriser = "structurizecfg";  // Still on IR.
inline constexpr std::string_view kCopyFixer =
    "si-fix-sgpr-copies";  // The first after instruction selection.
inline constexpr std::string_view kPseudoExpansion = "finalize-isel";
inline constexpr std::string_view kOperandFolder = "si-fold-operands";  // It runs several times.
inline constexpr std::string_view kDppCombiner = "gcn-dpp-combine";
inline constexpr std::string_view kSdwaCombiner = "si-peephole-sdwa";
inline constexpr std::string_view kDeadLanes = "detect-dead-lanes";  // After all optimisation of SSA form.
inline constexpr std::string_view kLiveVariables = "livevars";       // The last in SSA form.
inline constexpr std::string_view kExecOptimiser = "si-optimize-exec-masking";  // After allocation.
inline constexpr std::string_view kDualIssue = "gcn-create-vopd";               // After all scheduling.
inline constexpr std::string_view kWaits = "si-insert-waitcnts";
inline constexpr std::string_view kLastPeephole = "si-pre-emit-peephole";
inline constexpr std::string_view kHazardRecogniser = "post-RA-hazard-rec";
inline constexpr std::string_view kScalarHazards = "amdgpu-wait-sgpr-hazards";

struct MachinePass {
  llvm::Pass* (*make)(const Gpu& gpu) = nullptr;
  std::string_view before = kHazardRecogniser;
};

}  // namespace transom::jit::inline ir
