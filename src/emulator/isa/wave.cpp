#include "emulator/isa/wave.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "emulator/isa/program.h"
#include "emulator/isa/rows.h"
#include "support/settings.h"

namespace transom::emulator {
namespace {

constexpr i64 kInstructionsPerTurn = 2000;
// So that the waves of a workgroup meet one another's lines in a cache.
constexpr i64 kInstructionsPerObservedTurn = 64;
// Compiling an instruction takes about as long as interpreting it this many times.
constexpr u32 kVisitsBeforeCompiling = 64;

// Zero for never.
const u32 kCompileAtVisit = [] {
  const auto when = setting("TRANSOM_EMULATOR_COMPILE");
  return when == "never" ? 0 : (when == "always" ? 1 : kVisitsBeforeCompiling);
}();

const CompiledEntry* entry_at(const Instruction& instruction, const Wave& wave) {
  const std::atomic_ref entry(instruction.entry);
  const CompiledEntry* found = entry.load(std::memory_order_acquire);
  if (found == nullptr && kCompileAtVisit != 0 && ++std::atomic_ref(instruction.visits) == kCompileAtVisit) {
    wave.group->program->compile(instruction, wave.mode);
    found = entry.load(std::memory_order_acquire);
  }
  return found != nullptr && found->mode == wave.mode ? found : nullptr;
}

// Goes on until an instruction jumps, unless the waves keep pace.
template <bool IsObserved>
void interpret(Wave& wave, Turn& turn) {
  const Strictness strictness = wave.group->program->shape().strictness;
  for (;; ++wave.next) {
    ++turn.counts[wave.next->category];
    --turn.budget;
    if (strictness.checks != 0) wave.scoreboard.issue(*wave.next);
    if constexpr (IsObserved) wave.group->observer->before(wave, *wave.next);
    wave.next->run(wave, *wave.next);
    if constexpr (IsObserved) wave.group->observer->after(wave, *wave.next);
    if (wave.jump == nullptr && strictness.keeps_pace) wave.jump = wave.next + 1;
    if (wave.jump != nullptr) return;
  }
}

}  // namespace

Turn::Turn() { count_up(lane_indices.data(), lane_indices.size(), 0); }

void fill_with_junk(u32* first, size_t count) {
  for (; count >= kRow; count -= kRow, first += kRow) fill_row(first, kJunk);
  std::fill_n(first, count, kJunk);
}

void count_up(u32* first, unsigned count, u32 start) {
  unsigned done = 0;
  for (; done + 8 <= count; done += 8) octet(first, done) = kOctetLanes + (start + done);
  for (; done < count; ++done) first[done] = start + done;
}

void run_wave(Wave& wave, Turn& turn) {
  const bool keeps_pace = wave.group->program->shape().strictness.keeps_pace;
  const bool is_observed = wave.group->observer != nullptr;
  turn.budget = keeps_pace ? 1 : (is_observed ? kInstructionsPerObservedTurn : kInstructionsPerTurn);
  wave.state = Wave::kRunning;
  while (turn.budget > 0 && wave.state == Wave::kRunning) {
    if (is_observed) {
      interpret<true>(wave, turn);
    } else if (const CompiledEntry* entry = keeps_pace ? nullptr : entry_at(*wave.next, wave)) {
      wave.next = entry->run(wave, turn);
      while (wave.state == Wave::kFailed && --wave.next != wave.jump) --turn.counts[wave.next->category];
    } else {
      interpret<false>(wave, turn);
    }
    if (wave.jump != nullptr) wave.next = std::exchange(wave.jump, nullptr);
  }
  if (wave.state == Wave::kFailed) std::rethrow_exception(std::exchange(wave.failure, nullptr));
}

}  // namespace transom::emulator
