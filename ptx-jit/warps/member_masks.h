// How far apart the lanes of a member mask can be.
#pragma once
#include "ptx-jit/warps/agreement.h"

namespace transom::jit::warps {

// The least level at which each lane's mask is proved to name only lanes of its own group.
Level span_of_mask(const llvm::Instruction& collective, const Agreement& agreement);

}  // namespace transom::jit::warps
