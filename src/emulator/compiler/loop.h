// Turns a graph into a loop over the wave's lanes, with its values in the host's vector registers.
#pragma once
#include "emulator/compiler/graph.h"
#include "emulator/compiler/registers.h"

namespace transom::emulator {

// The host registers in which the loop collects masks.
constexpr unsigned kMaxMasks = 4;

struct LoopPlan {
  std::vector<Node> nodes;
  std::vector<int> writes;  // The nodes whose effects are wanted, in order.
  unsigned half_count;
  unsigned half_bytes;
};

// Without `masked`, every lane must be active.
void emit_loop(Assembler& out, const LoopPlan& plan, bool masked);

}  // namespace transom::emulator
