// Interprets vector ALU instructions: fetches the operands' rows, applies modifiers and the MODE register,
// and writes the active lanes back.
#include "emulator/isa/vector_execution.h"

#include "emulator/isa/modifiers.h"
#include "emulator/isa/vector_table.h"

namespace transom::emulator {
namespace {

// Holds the host's rounding mode while it lives.
class RoundingScope {
 public:
  explicit RoundingScope(u32 amd_mode) : changed_(amd_mode != 0) {
    constexpr u32 kHostModes[] = {_MM_ROUND_NEAREST, _MM_ROUND_UP, _MM_ROUND_DOWN, _MM_ROUND_TOWARD_ZERO};
    if (changed_) _MM_SET_ROUNDING_MODE(kHostModes[amd_mode]);
  }
  RoundingScope(const RoundingScope&) = delete;
  RoundingScope& operator=(const RoundingScope&) = delete;
  ~RoundingScope() {
    if (changed_) _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
  }

 private:
  bool changed_;
};

// The rows of a source, which may be put in `spare`.
const u32* fetch(const Wave& wave, const Operand& operand, unsigned half, u32* spare) {
  if (operand.type == kLaneMask) {
    const u32 mask = wave.read<u32>(operand, half);
    for_each_octet([&](unsigned first) { octet(spare, first) = octet_of_mask(mask, first); });
  } else if (operand.type == kLaneIndex) {
    count_up(spare, kRow, half * kRow);
  } else if (operand.kind == Operand::kVector) {
    return wave.row(half, operand.reg);
  } else {
    fill_row(spare, wave.read<u32>(operand));
    fill_row(spare + kRow, wave.read<u32>(operand, 1));
  }
  return spare;
}

// These two are kept apart, so that no arithmetic is moved out of a RoundingScope.
[[gnu::noinline, gnu::flatten]] void prepare_source(const Operand& operand, u32 mode, const u32* from,
                                                    u32* to) {
  for (unsigned first = 0; first < kRow; first += 8)
    store_pair(to, first, modify_source(operand, mode, load_pair(from, first)));
}

[[gnu::noinline, gnu::flatten]] void finish_result(const Instruction& instruction, const GpuModel& model,
                                                   u32 mode, u32* rows, const u32* old) {
  for (unsigned first = 0; first < kRow; first += 8) {
    store_pair(rows, first,
               modify_result(instruction, model, mode, load_pair(rows, first), load_pair(old, first).low));
  }
}

// Returns the flags of the lanes in the mask.
u32 run_half(Wave& wave, const Instruction& instruction, unsigned half, u32 mask) {
  const u32 mode = mode_for(instruction, wave.mode);
  std::array<Rows<2>, 4> spare;
  std::array<const u32*, 4> rows{};
  for (size_t index = 0; index < instruction.control; ++index) {
    const Operand& source = instruction.sources[index];
    u32* own = spare[index].lanes;
    rows[index] = instruction.pattern && index == instruction.pattern->operand
                      ? wave.spare(half, kGatheredRows)
                      : fetch(wave, source, half, own);
    if (is_real(source.type) || source.width != 32 || source.negate || source.absolute || source.rearranged) {
      prepare_source(source, mode, std::exchange(rows[index], own), own);
    }
  }
  Rows<3> result;
  instruction.compute.run(result.lanes, rows[0], rows[1], rows[2], rows[3], mask);
  const Operand& destination = instruction.destination;
  u32* row = wave.row(half, destination.kind == Operand::kVector ? destination.reg : 0);
  if (is_real(destination.type) || destination.width != 32 || instruction.clamp) {
    finish_result(instruction, *wave.group->model, mode, result.lanes, row);
  }
  if (destination.kind == Operand::kVector) {
    copy_lanes(row, result.lanes, mask);
    if (destination.count == 2) copy_lanes(row + kRow, result.lanes + kRow, mask);
  } else if (destination.kind == Operand::kScalar) {
    wave.scalars[destination.reg] = result.lanes[0] & ~0U >> (32 - destination.width);
  }
  return instruction.flag.kind == Operand::kNone ? 0 : mask_of_row(result.lanes + 2 * kRow) & mask;
}

void run_in_place(Wave& wave, const Instruction& instruction) {
  // The scalar unit's floating-point instructions borrow the first lane.
  const bool scalar = instruction.destination.kind == Operand::kScalar || instruction.flag.reg == kScc;
  const u64 exec = scalar ? 1 : wave.exec();
  if (instruction.pattern) gather_pattern(wave, instruction);
  const RoundingScope rounding(rounding_for(instruction, wave.mode));
  u64 flags = 0;
  for (unsigned half = 0; half < wave.half_count; ++half) {
    auto mask = static_cast<u32>(exec >> 32 * half);
    if (instruction.pattern) mask &= mask_of_row(wave.spare(half, kEnabledRow));
    if (mask != 0) flags |= u64{run_half(wave, instruction, half, mask)} << 32 * half;
  }
  if (instruction.flag.reg == kScc) {
    wave.scalars[kScc] = flags;
  } else if (instruction.flag.kind != Operand::kNone) {
    wave.set_mask(instruction.flag.reg, flags);
  }
  if (instruction.writes_exec) wave.set_mask(kExec, flags);
}

// Out of range, a source is v0 and a result is dropped.
void run_indexed(Wave& wave, const Instruction& instruction) {
  const bool by_mode = (wave.mode & kModeIndexing) != 0;
  const u32 m0 = wave.scalars[kM0];
  Instruction moved = instruction;
  const auto move = [&](Operand& operand, unsigned mode_bit) {
    if (operand.kind != Operand::kVector || !(by_mode ? (m0 >> (12 + mode_bit) & 1) != 0 : operand.relative))
      return true;
    const u64 reg = u64{operand.reg} + (by_mode ? m0 & 0xff : m0);
    const bool in_range = reg + operand.count <= wave.vector_registers;
    operand.reg = in_range ? reg : 0;
    return in_range;
  };
  for (unsigned index = 0; index < 3; ++index) move(moved.sources[index], index);
  if (move(moved.destination, 3)) run_in_place(wave, moved);
}

}  // namespace

void gather_pattern(Wave& wave, const Instruction& instruction) {
  const LanePattern& pattern = *instruction.pattern;
  const Operand& operand = instruction.sources[pattern.operand];
  const u64 readable = pattern.fetch_inactive ? ~u64{0} : wave.exec();
  const u32 half_bytes = (wave.halves[wave.half_count - 1] - wave.halves[0]) * sizeof(u32);
  for (unsigned lane = 0; lane < wave.lanes(); lane += 8) {
    const auto from =
        reinterpret_cast<SignedOctet>(_mm256_cvtepi8_epi32(_mm_loadu_si64(&pattern.source[lane])));
    const SignedOctet upper = from > 31;
    const auto bit = reinterpret_cast<Octet>(from & 31);
    const Octet word =
        upper != 0 ? Octet{} + static_cast<u32>(readable >> 32) : Octet{} + static_cast<u32>(readable);
    const Octet valid = (from >= 0) & ((word >> bit & 1) != 0);
    alignas(32) u32 offsets[8];
    octet(offsets, 0) = 4 * bit + (reinterpret_cast<Octet>(upper) & half_bytes);
    for (unsigned dword = 0; dword < operand.count; ++dword) {
      octet(wave.spare(lane / kRow, kGatheredRows + dword), lane % kRow) =
          gather_octet(reinterpret_cast<const u8*>(wave.row(0, operand.reg + dword)), offsets) & valid;
    }
    octet(wave.spare(lane / kRow, kEnabledRow), lane % kRow) =
        octet_of_mask(pattern.enabled >> lane, 0) & (pattern.zero_fill ? ~Octet{} : valid);
  }
}

void run_vector(Wave& wave, const Instruction& instruction) {
  (instruction.is_relative() || (wave.mode & kModeIndexing) != 0 ? run_indexed : run_in_place)(wave,
                                                                                               instruction);
}

}  // namespace transom::emulator
