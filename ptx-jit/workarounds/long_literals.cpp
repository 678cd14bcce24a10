// The hardware extends the 32-bit literal of a 64-bit move with zeros, but LLVM folds negative constants into
// one. Its pseudo-instruction takes any constant:
//
//   s_mov_b64 s[0:1], -100    =>    s_mov_b32 s0, -100;  s_mov_b32 s1, -1
#include "ptx-jit/ir/machine_code.h"
#include "ptx-jit/workarounds/workarounds.h"

namespace transom::jit::workarounds {
namespace {

void split_negative_moves(llvm::MachineFunction& function) {
  constexpr int64_t kLeastInlineConstant = -16;
  for (llvm::MachineInstr* move : instructions_of(function)) {
    if (name_of(*move) != "S_MOV_B64") continue;
    const llvm::MachineOperand& source = move->getOperand(1);
    if (source.isImm() && source.getImm() < kLeastInlineConstant)
      move->setDesc(opcode_named(function, "S_MOV_B64_IMM_PSEUDO"));
  }
}

}  // namespace

llvm::Pass* create_long_literal_pass(const Gpu& /*gpu*/) {
  return new PassOf<split_negative_moves>("Split moves of negative 64-bit constants");
}

}  // namespace transom::jit::workarounds
