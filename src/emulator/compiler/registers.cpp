#include "emulator/compiler/registers.h"

#include <algorithm>

#include "emulator/isa/modifiers.h"

namespace transom::emulator {
namespace {

void include(RegisterSet& set, const Operand& operand, unsigned count) {
  if (operand.kind != Operand::kVector && operand.kind != Operand::kScalar) return;
  const unsigned first = operand.kind == Operand::kVector ? vector_bit(operand.reg) : operand.reg;
  for (unsigned index = 0; index < count; ++index) set.set(first + index);
}

// Whether nothing is left of the destination's old value, in the active lanes.
bool overwrites(const Instruction& instruction, Form form) {
  if (instruction.destination.preserve || instruction.pattern) return false;
  return form != kPlain || (instruction.transfer != nullptr && instruction.combine == nullptr);
}

Effects effects_of(const Instruction& instruction, Form form, unsigned half_count) {
  Effects effects;
  for (const Operand& source : instruction.sources) {
    const unsigned least = source.type == kLaneMask ? half_count : (is_wide(source.type) ? 2 : 1);
    include(effects.reads, source, std::max<unsigned>(source.count, least));
  }
  for (const unsigned implied : {kExec + 0, kExec + 1, kM0 + 0}) effects.reads.set(implied);
  include(effects.writes, instruction.destination, instruction.destination.count);
  include(effects.writes, instruction.flag, instruction.flag.reg == kScc ? 1 : half_count);
  if (!overwrites(instruction, form)) effects.reads |= effects.writes;
  if (instruction.writes_exec) effects.writes.set(kExec).set(kExec + 1);
  if (instruction.category == kScalarAlu) {
    effects.reads.set(kScc);
    effects.writes.set(kScc);
  }
  return effects;
}

}  // namespace

Form form_under(const Instruction& instruction, u32 mode) {
  if (instruction.form != kVectorOperation) return instruction.form;
  if (instruction.is_relative() || (mode & kModeIndexing) != 0) return kOpaque;
  const bool scalar = instruction.destination.kind == Operand::kScalar || instruction.flag.reg == kScc;
  if (!scalar && rounding_for(instruction, mode) == 0) return kVectorOperation;
  return instruction.pattern ? kOpaque : kPlain;
}

std::vector<Effects> analyse(std::span<const Instruction> instructions, unsigned half_count, u32 mode) {
  const RegisterSet vectors = ~RegisterSet{} << kScalarRegisters;
  std::vector<Effects> all(instructions.size() + 1);
  all.back().live.set();
  for (size_t index = instructions.size(); index-- != 0;) {
    const Form form = form_under(instructions[index], mode);
    Effects& effects = all[index];
    if (form == kHint || form == kWait) {
      effects.live = all[index + 1].live;
    } else if (form == kPlain || form == kScalarOperation || form == kVectorOperation) {
      effects = effects_of(instructions[index], form, half_count);
      effects.live = (all[index + 1].live & ~effects.writes) | effects.reads;
      // Under another EXEC, a write may leave some of these lanes as they are.
      if (effects.writes[kExec] || effects.writes[kExec + 1]) effects.live |= vectors;
    } else if (form != kEnd) {
      effects.live.set();
    }
    effects.live.reset(kDiscard).reset(kDiscard + 1);
  }
  return all;
}

}  // namespace transom::emulator
