#include "emulator/isa/issued.h"

#include "emulator/isa/transfer.h"

namespace transom::emulator {
namespace {

using enum Issued::Trait;

u32 traits_of(const Syntax& syntax, const Instruction& instruction) {
  constexpr u16 kVaVdst = 0xf000;
  const Category category = instruction.category;
  const bool valu = category == kVectorAlu;
  const std::pair<Issued::Trait, bool> tests[] = {
      {kSalu, category == kScalarAlu},
      {kValu, valu},
      {kProduct, category == kMatrix},
      {kVmem, category == kGlobalMemory || category == kFlatMemory || category == kScratchMemory},
      {kLds, category == kLdsMemory},
      {kDpp, instruction.pattern != nullptr},
      {kLaneAccess, syntax.has_any_part({"readlane", "readfirstlane", "writelane"})},
      {kLanePermute, syntax.mnemonic().starts_with("v_permlane")},
      {kDivFmas, syntax.has_part("fmas")},
      {kCarryIn, syntax.has_any_part({"addc", "subb", "subbrev"})},
      {kTrans, valu && syntax.is_transcendental()},
      {kDot, syntax.mnemonic().starts_with("v_dot")},
      {kPartialResult, syntax.modifier("dst_sel").value_or("DWORD") != "DWORD"},
      {kUsesM0, syntax.has_any_part({"sendmsg", "movrels", "movreld", "lds"}) || syntax.has("lds")},
      {kScalarOffset,
       syntax.mnemonic().starts_with("buffer_") && instruction.sources[kSecond].kind == Operand::kScalar},
      {kDualIssue, syntax.has_part("dual")},
      {kVectorNop, syntax.mnemonic() == "v_nop"},
      {kAwaitsVectors,
       syntax.is_any({"s_wait_alu", "s_waitcnt_depctr"}) && (syntax.immediate() & kVaVdst) == 0},
  };
  u32 traits = 0;
  for (const auto& [trait, holds] : tests) traits |= holds ? u32{trait} : 0;
  return traits != 0 ? traits : kOther;
}

Issued::Product product_of(const Syntax& syntax, const Instruction& instruction) {
  const std::string& name = syntax.mnemonic();
  const unsigned size =
      name.find("_32x32") != std::string::npos ? 32 : (name.find("_16x16") != std::string::npos ? 16 : 4);
  if (syntax.has_part("f64")) return {name, "DGEMM", size == 4 ? 6U : 11U, size == 4 ? 4U : 9U, 0};
  unsigned passes = size / 2;
  if (!syntax.model().has(kCdna3Pipeline)) return {name, "XDL", passes + 3, passes, passes - 1};
  if (name.ends_with("_f32")) return {name, "SGEMM", passes + 2, passes, 0};
  const bool is_one_block = instruction.destination.count * 64 == size * size;
  if (is_one_block) passes /= 2;
  return {name, "XDL", passes + 3, passes + 1, passes - 1};
}

}  // namespace

Issued::Issued(const Syntax& syntax, std::span<const Instruction> steps)
    : traits(traits_of(syntax, steps.front())),
      states(syntax.mnemonic() == "s_nop" ? syntax.immediate() % 16 + 1 : 1) {
  const Instruction& main = steps.front();
  const auto include = [&](Registers& registers, const Operand& operand) {
    const bool vector = operand.kind == Operand::kVector && operand.reg < syntax.shape().vector_registers;
    if (!vector && operand.kind != Operand::kScalar) return;
    for (unsigned index = 0; index < operand.count; ++index)
      registers.set((vector ? kFirstVector : 0) + operand.reg + index);
  };
  for (const Instruction& step : steps) {
    for (const Operand& source : step.sources) include(reads, source);
    include(writes, step.destination);
    include(writes, step.flag);
  }
  if (main.writes_exec) writes.set(kExec);
  implied.set(kExec).set(kM0);
  if (syntax.has_any_part({"getreg", "setreg"})) {
    reads.set(kFirstHardware + syntax.immediate() % 64);
    writes.set(kFirstHardware + syntax.immediate() % 64, syntax.has_part("setreg"));
  }
  if ((traits & (kLaneAccess | kProduct)) != 0) include(special, main.sources[1]);
  if ((traits & kProduct) != 0) {
    include(special, main.sources[0]);
    include(sums, main.sources[2]);
    product = product_of(syntax, main);
  }
  if ((traits & kVmem) != 0 && main.sources[kData].count > 2) include(special, main.sources[kData]);
  for (size_t position = 0; position < 2 && (traits & kDualIssue) != 0; ++position) {
    const Operand &x = main.sources[position], &y = steps[1].sources[position];
    if (x.kind != Operand::kVector || y.kind != Operand::kVector || x.reg % 2 != y.reg % 2) continue;
    include(special, x);
    include(special, y);
  }
}

}  // namespace transom::emulator
