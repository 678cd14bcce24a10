// Loops that may be waiting for another thread.
#pragma once
#include "ptx-jit/ir/uniformity.h"

namespace transom::jit::warps {

// On a function that polls, and that may not get inlined.
inline constexpr const char* kPollsAttribute = "transom-polls";

// Whether it is meant to see what other threads write meanwhile.
bool polls(const llvm::Instruction& instruction);
// Whether another thread could be waiting for it. A caller may do anything after a return.
bool may_signal(const llvm::Instruction& instruction);

// The cycles whose end depends on a poll, except for those that only retry a compare-and-swap, probe a hash
// table or draw from a work queue.
std::vector<const llvm::Cycle*> find_spin_loops(const ControlFlow& flow);

// Whether lockstep could hold back, until the loop ends, a lane that has something to tell other threads.
bool may_starve_lanes(const ControlFlow& flow, const UniformityAnalysis& analysis, const llvm::Cycle& loop,
                      Uniformity wave_uniform);

}  // namespace transom::jit::warps
