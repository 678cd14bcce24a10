// A branch such as a check of a warp's tile against the matrix may diverge between the two warps of a wave,
// but seldom does. A loop of products under one gets a second version, for when the whole wave runs it
// together:
//
//                                            if (ballot(row < m) == all) loop { product }     whole
//   loop { if (row < m) product }     =>     else loop { if (row < m) product }               borrows lanes
#pragma once
#include "ptx-jit/matrices/sites.h"

namespace transom::jit::matrices {

// For waves of 64 lanes that run in lockstep.
void version_loops(llvm::Function& function);

}  // namespace transom::jit::matrices
