// The rules are from "Manually Inserted Wait States" and "Dependency Resolution" in AMD's CDNA manuals.
#include "emulator/isa/wait_states.h"

#include "emulator/isa/transfer.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

using Registers = WaitStates::Registers;
using Issued = WaitStates::Issued;

constexpr unsigned kFirstHardware = kScalarRegisters;
constexpr unsigned kFirstVector = kFirstHardware + 64;
constexpr unsigned kLongestWait = 19;

enum Trait : u32 {
  kSalu = 1 << 0,
  kValu = 1 << 1,  // Other than MFMA.
  kMfma = 1 << 2,
  kVmem = 1 << 3,
  kLds = 1 << 4,
  kDpp = 1 << 5,
  kLaneAccess = 1 << 6,
  kLaneSwap = 1 << 7,
  kDivFmas = 1 << 8,
  kCarryIn = 1 << 9,
  kTranscendental = 1 << 10,
  kDot = 1 << 11,
  kPartialResult = 1 << 12,
  kUsesM0 = 1 << 13,
};

struct Range {
  unsigned first;
  unsigned end;
};
constexpr Range kScalars{0, kM0};
constexpr Range kVccOnly{kVcc, kVcc + 2};
constexpr Range kM0Only{kM0, kM0 + 1};
constexpr Range kExecOnly{kExec, kExec + 2};
constexpr Range kHardware{kFirstHardware, kFirstVector};
constexpr Range kVectors{kFirstVector, Registers{}.size()};

// An instruction with any of `traits` and none of `unless`, and the registers of it that matter.
struct Side {
  u32 traits;
  Registers Issued::* registers;
  u32 unless = 0;
};

constexpr Side writer(u32 traits) { return {traits, &Issued::writes}; }
constexpr Side reader(u32 traits, u32 unless = 0) { return {traits, &Issued::reads, unless}; }

struct Rule {
  const char* what;
  Side first;
  Side second;
  Range range;
  unsigned states;  // Zero for the matrix unit's latency.
  Feature feature = kSoftwareWaitStates;
};

constexpr Side kWideStore{kVmem, &Issued::special};
constexpr Rule kRules[] = {
    {"s_setreg and the next use of that register", writer(kSalu), reader(kSalu), kHardware, 2},
    {"a write to M0 and its use", writer(kSalu), {kUsesM0, &Issued::implied}, kM0Only, 1},
    {"a vector write to a scalar register and its use as a lane",
     writer(kValu),
     {kLaneAccess, &Issued::special},
     kScalars,
     4},
    {"a vector write to a scalar register and its use in an address", writer(kValu), reader(kVmem), kScalars,
     5},
    {"a vector write to VCC and v_div_fmas", writer(kValu), reader(kDivFmas), kVccOnly, 4},
    {"a vector write to EXEC and DPP", writer(kValu), {kDpp, &Issued::implied}, kExecOnly, 5},
    {"a write and its use by DPP", writer(kValu), reader(kDpp), kVectors, 2},
    {"a write and its use by MFMA or a swap of lanes", writer(kValu), reader(kMfma | kLaneSwap), kVectors, 2},
    {"a wide store and a write to its data", kWideStore, writer(kValu), kVectors, 1},
    {"a dot product and its use", writer(kDot), reader(kValu | kVmem | kLds, kDot), kVectors, 3},
    {"MFMA and the use of its result", writer(kMfma), reader(kValu | kVmem | kLds), kVectors, 0},
    {"MFMA and the use of its result as a factor", writer(kMfma), {kMfma, &Issued::special}, kVectors, 0},
    {"MFMA and a write to its result", writer(kMfma), writer(kValu), kVectors, 0},
    {"a wide store and a write to its data", kWideStore, writer(kValu), kVectors, 2, kCdna3Pipeline},
    {"a vector write to a scalar register and its use", writer(kValu), reader(kValu, kCarryIn), kScalars, 2,
     kCdna3Pipeline},
    {"a vector write to EXEC and an access to one lane",
     writer(kValu),
     {kLaneAccess, &Issued::implied},
     kExecOnly,
     4,
     kCdna3Pipeline},
    {"a write and a read of one of its lanes", writer(kValu), reader(kLaneAccess), kVectors, 1,
     kCdna3Pipeline},
    {"a write to part of a register and its use", writer(kPartialResult), reader(kValu), kVectors, 1,
     kCdna3Pipeline},
    {"a transcendental and its use", writer(kTranscendental), reader(kValu, kTranscendental), kVectors, 1,
     kCdna3Pipeline},
};

u32 traits_of(const Syntax& syntax, const Instruction& instruction) {
  const Category category = instruction.category;
  const bool valu = category == kVectorAlu;
  const std::pair<Trait, bool> tests[] = {
      {kSalu, category == kScalarAlu},
      {kValu, valu},
      {kMfma, category == kMatrix},
      {kVmem, category == kGlobalMemory || category == kFlatMemory || category == kScratchMemory},
      {kLds, category == kLdsMemory},
      {kDpp, instruction.pattern != nullptr},
      {kLaneAccess, syntax.has_any_part({"readlane", "readfirstlane", "writelane"})},
      {kLaneSwap, syntax.has_any_part({"permlane16", "permlane32"})},
      {kDivFmas, syntax.has_part("fmas")},
      {kCarryIn, syntax.has_any_part({"addc", "subb", "subbrev"})},
      {kTranscendental, valu && syntax.has_any_part({"rcp", "rsq", "sqrt", "exp", "log", "sin", "cos"}) &&
                            !syntax.has_part("frexp")},
      {kDot, syntax.mnemonic().starts_with("v_dot")},
      {kPartialResult, syntax.modifier("dst_sel").value_or("DWORD") != "DWORD"},
      {kUsesM0, syntax.has_any_part({"sendmsg", "movrels", "movreld", "lds"}) || syntax.has("lds")},
  };
  u32 traits = 0;
  for (const auto& [trait, holds] : tests) traits |= holds ? u32{trait} : 0;
  return traits;
}

// The least among the GPUs that have this instruction.
unsigned matrix_latency(const Syntax& syntax, const Instruction& instruction) {
  const std::string& name = syntax.mnemonic();
  const unsigned size =
      name.find("_32x32") != std::string::npos ? 32 : (name.find("_16x16") != std::string::npos ? 16 : 4);
  if (syntax.has_part("f64")) return size == 4 ? 6 : 11;
  if (!syntax.model().has(kCdna3Pipeline)) return size / 2 + 3;
  if (name.ends_with("_f32")) return size / 2 + 2;
  const bool one_block = instruction.destination.count * 64 == size * size;
  return size / (one_block ? 4 : 2) + 3;
}

Issued summarise(const Syntax& syntax, std::span<const Instruction> steps) {
  const Instruction& main = steps.front();
  Issued issued{.traits = traits_of(syntax, main)};
  const auto include = [&](Registers& registers, const Operand& operand) {
    const bool vector = operand.kind == Operand::kVector && operand.reg < syntax.shape().vector_registers;
    if (!vector && operand.kind != Operand::kScalar) return;
    for (unsigned index = 0; index < operand.count; ++index)
      registers.set((vector ? kFirstVector : 0) + operand.reg + index);
  };
  for (const Instruction& step : steps) {
    for (const Operand& source : step.sources) include(issued.reads, source);
    include(issued.writes, step.destination);
    include(issued.writes, step.flag);
  }
  if (main.writes_exec) issued.writes.set(kExec);
  issued.implied.set(kExec).set(kM0);
  if (syntax.has_any_part({"getreg", "setreg"})) {
    issued.reads.set(kFirstHardware + syntax.immediate() % 64);
    issued.writes.set(kFirstHardware + syntax.immediate() % 64, syntax.has_part("setreg"));
  }
  if ((issued.traits & (kLaneAccess | kMfma)) != 0) include(issued.special, main.sources[1]);
  if ((issued.traits & kMfma) != 0) {
    include(issued.special, main.sources[0]);
    issued.matrix_latency = matrix_latency(syntax, main);
  }
  if ((issued.traits & kVmem) != 0 && main.sources[kData].count > 2 &&
      main.sources[kSecond].kind != Operand::kScalar) {
    include(issued.special, main.sources[kData]);
  }
  return issued;
}

bool matches(const Side& side, const Issued& issued) {
  return (issued.traits & side.traits) != 0 && (issued.traits & side.unless) == 0;
}

bool applies(const Rule& rule, const Issued& first, const Issued& second) {
  if (!matches(rule.first, first)) return false;
  const Registers shared = first.*rule.first.registers & second.*rule.second.registers;
  return (shared >> rule.range.first << (shared.size() - (rule.range.end - rule.range.first))).any();
}

}  // namespace

std::optional<std::string> WaitStates::issue(const Syntax& syntax, std::span<const Instruction> steps) {
  Issued second = summarise(syntax, steps);
  while (!recent_.empty() && clock_ - recent_.back().end >= kLongestWait) recent_.pop_back();
  for (const Rule& rule : kRules) {
    if (!syntax.model().has(rule.feature) || !matches(rule.second, second)) continue;
    for (const Issued& first : recent_) {
      const unsigned needed = rule.states != 0 ? rule.states : first.matrix_latency;
      if (clock_ - first.end < needed && applies(rule, first, second)) {
        return text("wait-states: {} must come between {}, and there are {}", needed, rule.what,
                    clock_ - first.end);
      }
    }
  }
  second.end = clock_ += syntax.mnemonic() == "s_nop" ? syntax.immediate() % 16 + 1 : 1;
  recent_.push_front(second);
  return std::nullopt;
}

}  // namespace transom::emulator
