#include "emulator/isa/scoreboard.h"

namespace transom::emulator {
namespace {

// Hardware stalls a wave rather than let a counter pass this.
constexpr unsigned kCounterLimit = 63;

}  // namespace

void Scoreboard::clear() { wait(0, 0, 0); }

void Scoreboard::check(const Operand& operand) const {
  const bool vector = operand.kind == Operand::kVector;
  if (!vector && operand.kind != Operand::kScalar) return;
  for (unsigned reg = operand.reg; reg < operand.reg + operand.count; ++reg) {
    if (vector ? vectors_[reg] : scalars_[reg]) {
      throw WaveError{WaveError::kIllegalInstruction, (vector ? "v" : "s") + std::to_string(reg) +
                                                          " is used before the s_waitcnt for its load"};
    }
  }
}

void Scoreboard::check(const Instruction& instruction) const {
  for (const Operand& source : instruction.sources) check(source);
  check(instruction.flag);
  // Vector loads return in order, so one may overwrite another.
  if ((instruction.counters & (kVectorCounter | kLdsCounter)) == 0) check(instruction.destination);
}

void Scoreboard::mark(const Load& load) {
  for (unsigned reg = load.reg; reg < load.reg + load.count; ++reg) vectors_[reg] = true;
}

void Scoreboard::track(const Instruction& instruction) {
  if ((instruction.counters & kVectorCounter) != 0) ++vector_issued_;
  if ((instruction.counters & kLdsCounter) != 0) ++lds_issued_;
  const Operand& result = instruction.destination;
  if (result.kind == Operand::kVector) {
    if (loads_.size() > 4 * kCounterLimit) retire(kCounterLimit, kCounterLimit, kNoWait);
    const u8 counters = instruction.category == kFlatMemory ? u8{kVectorCounter} : instruction.counters;
    mark(loads_.emplace_back(result.reg, result.count, counters, vector_issued_, lds_issued_));
    waiting_ = true;
  } else if (result.kind == Operand::kScalar && result.reg != kDiscard) {
    for (unsigned reg = result.reg; reg < result.reg + result.count; ++reg) scalars_[reg] = true;
    if (instruction.category != kScalarMemory) replies_.push_back(result);
    waiting_ = true;
  }
}

void Scoreboard::retire(unsigned vector, unsigned lds, unsigned scalar) {
  // Scalar loads return in any order, so only a wait for all of them says which have.
  if (scalar == 0) scalars_.reset();
  // But the replies to messages keep their order.
  for (; scalar != kNoWait && replies_.size() > scalar; replies_.erase(replies_.begin())) {
    for (unsigned index = 0; index < replies_[0].count; ++index) scalars_[replies_[0].reg + index] = false;
  }
  vectors_.reset();
  size_t kept = 0;
  for (Load load : loads_) {
    if (vector != kNoWait && load.vector_position + vector <= vector_issued_)
      load.counters &= ~kVectorCounter;
    if (lds != kNoWait && load.lds_position + lds <= lds_issued_) load.counters &= ~kLdsCounter;
    if (load.counters != 0) mark(loads_[kept++] = load);
  }
  loads_.resize(kept);
  waiting_ = kept != 0 || scalars_.any();
}

}  // namespace transom::emulator
