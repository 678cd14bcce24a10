#include "emulator/isa/scalar_hazards.h"

#include "emulator/isa/syntax.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

using ScalarRegisters = ScalarUse::Registers;

const ScalarRegisters kVccPair = ScalarRegisters{3} << kVcc;
const ScalarRegisters kEvenRegisters =
    ScalarRegisters{0x5555555555555555} << 64 | ScalarRegisters{0x5555555555555555};

// M0, EXEC and SCC are exempt. VCC counts as one register.
void include(ScalarRegisters& registers, const Operand& operand) {
  if (operand.kind != Operand::kScalar || operand.reg >= kM0) return;
  for (unsigned index = 0; index < operand.count; ++index) registers.set(operand.reg + index);
  if ((registers & kVccPair).any()) registers |= kVccPair;
}

ScalarUse::Role role_of(const Syntax& syntax, const Instruction& instruction) {
  const std::string& name = syntax.mnemonic();
  if (syntax.is_any({"s_wait_alu", "s_waitcnt_depctr"})) return ScalarUse::kWaitAlu;
  if (instruction.category == kScalarMemory || name.starts_with("buffer_") ||
      name.starts_with("s_prefetch_") ||
      syntax.is_any({"s_buffer_prefetch_data", "s_dcache_inv", "s_wait_idle"})) {
    return ScalarUse::kDrainsAll;
  }
  if (instruction.category == kScalarAlu || instruction.category == kBranch) return ScalarUse::kScalarUnit;
  return name.starts_with("v_") ? ScalarUse::kVectorUnit : ScalarUse::kIgnored;
}

[[noreturn]] void report(const ScalarRegisters& early, bool from_scalar_unit) {
  unsigned reg = 0;
  while (!early[reg]) ++reg;
  const char* vector_count = reg == kVcc ? "va_vcc" : "va_sdst";
  reject(
      text("scalar-waits: {} is read before the s_wait_alu on {} for its write, and a vector instruction has "
           "read it before",
           reg == kVcc ? "vcc" : text("s{}", reg), from_scalar_unit ? "sa_sdst" : vector_count));
}

}  // namespace

ScalarUse ScalarHazards::use_by(const Syntax& syntax, std::span<const Instruction> steps) {
  ScalarUse use{.role = role_of(syntax, steps.front()), .counts = syntax.immediate()};
  for (const Instruction& step : steps) {
    for (const Operand& source : step.sources) include(use.reads, source);
    if (step.form == kJump && (step.control & ~kJumpIfSet) == kVcc) use.reads |= kVccPair;
    if (step.category == kBranch)
      continue;  // A call's return address is safe by the time that it has jumped.
    include(use.writes, step.destination);
    include(use.writes, step.flag);
  }
  const bool computes = use.role == ScalarUse::kScalarUnit || use.role == ScalarUse::kVectorUnit;
  return computes && use.reads.none() && use.writes.none() ? ScalarUse{} : use;
}

void ScalarHazards::wait(u16 counts) {
  constexpr u16 kSaSdst = 1;
  constexpr u16 kVaVcc = 2;
  constexpr u16 kVaSdst = 7 << 9;
  if ((counts & kSaSdst) == 0) from_scalar_unit_.reset();
  if ((counts & kVaVcc) == 0) from_vector_unit_ &= ~kVccPair;
  if ((counts & kVaSdst) == 0) from_vector_unit_ &= kVccPair;
}

void ScalarHazards::issue(const ScalarUse& use) {
  if (use.role == ScalarUse::kDrainsAll || use.role == ScalarUse::kWaitAlu) {
    wait(use.role == ScalarUse::kWaitAlu ? use.counts : 0);
    return;
  }
  const bool scalar = use.role == ScalarUse::kScalarUnit;
  if (scalar) {
    // The scalar unit itself waits for the vector unit's writes.
    if (use.reads[kVcc]) from_vector_unit_ &= ~kVccPair;
    if ((use.reads & ~kVccPair).any()) from_vector_unit_ &= kVccPair;
  } else {
    const ScalarRegisters pairs = (use.reads | use.reads >> 1) & kEvenRegisters;
    read_by_vectors_ |= pairs | pairs << 1;
  }
  if ((use.reads & from_scalar_unit_).any()) report(use.reads & from_scalar_unit_, true);
  if ((use.reads & from_vector_unit_).any()) report(use.reads & from_vector_unit_, false);
  if (use.writes[kVcc]) (scalar ? from_vector_unit_ : from_scalar_unit_) &= ~kVccPair;
  (scalar ? from_scalar_unit_ : from_vector_unit_) |= use.writes & read_by_vectors_;
}

}  // namespace transom::emulator
