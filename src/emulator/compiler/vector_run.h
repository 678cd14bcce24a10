// Collects consecutive vector instructions, so that one loop over the lanes carries out all of them.
#pragma once
#include "emulator/compiler/loop.h"
#include "emulator/isa/syntax.h"

namespace transom::emulator {

class VectorRun {
 public:
  VectorRun(Assembler& out, const KernelShape& shape, u32 mode) : out_(out), shape_(shape), mode_(mode) {}

  void add(const Instruction& instruction, const Effects& effects);
  // Whether an instruction that comes later may be carried out before those collected.
  bool can_overtake(const Effects& effects) const {
    return (effects.reads & writes_).none() && (effects.writes & (reads_ | writes_)).none();
  }
  // Emits the collected instructions, for a wave whose lanes are all active.
  void flush(const RegisterSet& live);
  // Emits the loops that the others branch to.
  void emit_masked_loops();

 private:
  using Half = Lanes<u32, Recorded>;
  struct MaskedLoop {
    LoopPlan plan;
    Label start;
    Label resume;
  };

  unsigned half_count() const { return shape_.lanes / kRow; }
  unsigned spare(unsigned which) const { return shape_.vector_registers + which; }
  Half written(int write) const { return Half(Recorded{graph_.nodes()[write].inputs[0]}); }
  Half row(unsigned reg);
  Pair<Recorded> rows(unsigned reg) { return {row(reg), row(reg + 1)}; }
  void write_row(unsigned reg, Half value);
  Half lane_mask(const Operand& operand);
  Pair<Recorded> fetch(const Operand& operand);
  Operand source_of(const Instruction& instruction, size_t index) const;
  bool must_flush_before(const Instruction& instruction) const;
  void gather(const Instruction& instruction, const RegisterSet& live);
  std::array<Recorded, 3> inline_operation(const Instruction& instruction);
  std::array<Recorded, 3> call_operation(const Instruction& instruction, RegisterSet live);

  Assembler& out_;
  const KernelShape& shape_;
  const u32 mode_;
  Graph graph_;
  // The last write to each register, as a node.
  std::map<unsigned, int> row_writes_;
  std::map<unsigned, int> mask_writes_;
  RegisterSet reads_;
  RegisterSet writes_;
  std::vector<MaskedLoop> masked_loops_;
};

// Calls handler(wave, instruction).
void emit_call(Assembler& out, Handler handler, const Instruction& instruction);

}  // namespace transom::emulator
