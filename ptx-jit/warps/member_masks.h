// How far apart the lanes of a member mask can be.
#pragma once
#include "ptx-jit/ir/uniformity.h"

namespace transom::jit::warps {

// The least uniformity at which each lane's mask is proved to name only lanes of its own group.
Uniformity span_of_mask(const llvm::Instruction& collective, const UniformityAnalysis& analysis);

}  // namespace transom::jit::warps
