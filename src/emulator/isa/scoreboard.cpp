#include "emulator/isa/scoreboard.h"

#include <algorithm>

namespace transom::emulator {
namespace {

// Hardware stalls a wave rather than let a counter pass this.
constexpr unsigned kCounterLimit = 63;

constexpr unsigned kVectorBits = 48;
constexpr u64 kScalarDigest = ~u64{0} << kVectorBits;

u64 digest_of(const Operand& operand) {
  u64 bits = 0;
  for (unsigned reg = operand.reg; reg < operand.reg + operand.count; ++reg) {
    bits |= u64{1} << (operand.kind == Operand::kVector ? reg % kVectorBits : kVectorBits + reg / 2 % 16);
  }
  return bits;
}

[[noreturn]] void report_early_use(char file, unsigned reg) {
  throw WaveError{WaveError::kIllegalInstruction, std::string("load-waits: ") + file + std::to_string(reg) +
                                                      " is used before the s_waitcnt for its load"};
}

// Vector loads return in order, so one may overwrite another.
bool may_overwrite(const Instruction& instruction) {
  return (instruction.counters & (kVectorCounter | kLdsCounter)) != 0;
}

}  // namespace

u64 Scoreboard::digest(const Instruction& instruction) {
  u64 bits =
      digest_of(instruction.flag) | (may_overwrite(instruction) ? 0 : digest_of(instruction.destination));
  for (const Operand& source : instruction.sources) bits |= digest_of(source);
  return bits;
}

void Scoreboard::check(const Operand& operand) const {
  const unsigned end = operand.reg + operand.count;
  if (operand.kind == Operand::kScalar) {
    for (unsigned reg = operand.reg; reg < end; ++reg) {
      if (scalars_[reg]) report_early_use('s', reg);
    }
  } else if (operand.kind == Operand::kVector) {
    for (const Load& load : loads_) {
      if (load.reg < end && operand.reg < load.reg + load.count)
        report_early_use('v', std::max(load.reg, operand.reg));
    }
  }
}

void Scoreboard::check(const Instruction& instruction) const {
  for (const Operand& source : instruction.sources) check(source);
  check(instruction.flag);
  if (!may_overwrite(instruction)) check(instruction.destination);
}

void Scoreboard::track(const Instruction& instruction) {
  if ((instruction.counters & kVectorCounter) != 0) ++vector_issued_;
  if ((instruction.counters & kLdsCounter) != 0) ++lds_issued_;
  if (instruction.category == kLdsMemory && instruction.bytes != 0) latest_lds_access_ = lds_issued_;
  const Operand& result = instruction.destination;
  const u64 bits = digest_of(result);
  if (result.kind == Operand::kVector) {
    if (loads_.size() > 4 * kCounterLimit) retire(kCounterLimit, kCounterLimit, kNoWait);
    const u8 counters = instruction.category == kFlatMemory ? u8{kVectorCounter} : instruction.counters;
    loads_.push_back({result.reg, result.count, counters, bits, vector_issued_, lds_issued_});
  } else if (result.kind == Operand::kScalar && result.reg != kDiscard) {
    if (instruction.category != kScalarMemory) replies_.push_back(result);
    for (unsigned reg = result.reg; reg < result.reg + result.count; ++reg) scalars_[reg] = true;
  }
  pending_ |= bits;
}

void Scoreboard::retire(unsigned vector, unsigned lds, unsigned scalar) {
  // Scalar loads return in any order, so only a wait for all of them says which have.
  if (scalar == 0) scalars_.reset();
  // But the replies to messages keep their order.
  for (; scalar != kNoWait && replies_.size() > scalar; replies_.erase(replies_.begin())) {
    for (unsigned index = 0; index < replies_[0].count; ++index) scalars_[replies_[0].reg + index] = false;
  }
  pending_ &= scalar == 0 ? 0 : kScalarDigest;
  auto kept = loads_.begin();
  for (const Load& load : loads_) {
    u8 counters = load.counters;
    if (vector != kNoWait && load.vector_position + vector <= vector_issued_) counters &= ~kVectorCounter;
    if (lds != kNoWait && load.lds_position + lds <= lds_issued_) counters &= ~kLdsCounter;
    if (counters == 0) continue;
    pending_ |= load.digest;
    *kept = load;
    kept++->counters = counters;
  }
  loads_.erase(kept, loads_.end());
}

}  // namespace transom::emulator
