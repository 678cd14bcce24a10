#include "emulator/isa/wave.h"

#include <algorithm>
#include <utility>

#include "emulator/isa/rows.h"
#include "support/settings.h"

namespace transom::emulator {
namespace {

constexpr ptrdiff_t kInstructionsPerTurn = 2000;

template <bool Checking>
void run_turn(Wave& wave, InstructionCounts& counts) {
  const Instruction* instruction = wave.next;
  ptrdiff_t budget = kInstructionsPerTurn;
  wave.state = Wave::kRunning;
  try {
    while (budget > 0 && wave.state == Wave::kRunning) {
      const Instruction* first = instruction;
      for (;; ++instruction) {
        ++counts[instruction->category];
        if constexpr (Checking) wave.scoreboard.issue(*instruction);
        instruction->run(wave, *instruction);
        if (wave.jump != nullptr) break;
      }
      budget -= instruction - first + 1;
      instruction = std::exchange(wave.jump, nullptr);
    }
  } catch (...) {
    wave.next = instruction;
    throw;
  }
  wave.next = instruction;
}

}  // namespace

void fill_with_junk(u32* first, size_t count) {
  for (; count >= kRow; count -= kRow, first += kRow) fill_row(first, kJunk);
  std::fill_n(first, count, kJunk);
}

void count_up(u32* first, unsigned count, u32 start) {
  unsigned done = 0;
  for (; done + 8 <= count; done += 8) octet(first, done) = kOctetLanes + (start + done);
  for (; done < count; ++done) first[done] = start + done;
}

void run_wave(Wave& wave, InstructionCounts& counts) {
  static const bool checking = setting("TRANSOM_EMULATOR_CHECKS").value_or("0") != "0";
  (checking ? run_turn<true> : run_turn<false>)(wave, counts);
}

}  // namespace transom::emulator
