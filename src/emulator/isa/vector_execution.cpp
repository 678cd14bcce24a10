// Runs vector ALU instructions: fetches the operands' rows, applies modifiers and the MODE register, and
// writes the active lanes back.
#include "emulator/isa/vector_execution.h"

#include <algorithm>
#include <utility>

#include "emulator/isa/float_formats.h"
#include "emulator/isa/rows.h"
#include "emulator/isa/vector_table.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {
namespace {

enum DenormalUse : u32 { kKeepInputs = 1, kKeepOutputs = 2 };

// The two bits at `field` that govern a type.
u32 mode_field(u32 mode, unsigned field, Type type) { return mode >> (field + (type == kFloat ? 0 : 2)) & 3; }
bool is_real(Type type) { return type == kHalf || type == kFloat || type == kDouble; }

[[gnu::always_inline]] inline const u32* broadcast(const Wave& wave, const Operand& operand, u32* spare) {
  fill_row(spare, wave.read<u32>(operand));
  if (is_wide(operand.type)) fill_row(spare + kRow, wave.read<u32>(operand, 1));
  return spare;
}

void flush_row(Type type, u32* to, const u32* from) {
  if (type == kDouble) {
    for_each_octet([&](unsigned first) {
      const Octet high = octet(from, kRow + first);
      const Octet tiny = (high & 0x7ff00000) == 0;
      octet(to, first) = octet(from, first) & ~tiny;
      octet(to, kRow + first) = high & ~(tiny >> 1);
    });
    return;
  }
  const i32 smallest = std::bit_cast<i32>(type == kHalf ? 0x1p-14F : 0x1p-126F);
  for_each_octet([&](unsigned first) {
    const Octet tiny = reinterpret_cast<SignedOctet>(octet(from, first) & 0x7fffffff) < smallest;
    octet(to, first) = octet(from, first) & ~(tiny >> 1);
  });
}

void extract_field(const Operand& operand, u32* to, const u32* from) {
  const bool is_signed = operand.sign_extend || (operand.type == kInt16 && operand.width == 16);
  const unsigned above = 32 - operand.shift - operand.width;
  const u32 kept = !is_signed ? (1U << operand.width) - 1 : (operand.type == kUint16 ? 0xffff : ~0U);
  for_each_octet([&](unsigned first) {
    const auto raised = reinterpret_cast<SignedOctet>(octet(from, first) << above);
    const Octet field = reinterpret_cast<Octet>(raised >> (32 - operand.width)) & kept;
    if (operand.type != kHalf) {
      octet(to, first) = field;
      return;
    }
    const auto bits = reinterpret_cast<__m256i>(field);
    const __m128i halves = _mm_packus_epi32(_mm256_castsi256_si128(bits), _mm256_extracti128_si256(bits, 1));
    octet(to, first) = reinterpret_cast<Octet>(_mm256_cvtph_ps(halves));
  });
}

void change_sign(const Operand& operand, u32* to, const u32* from) {
  if (is_wide(operand.type)) {
    for_each_octet([&](unsigned first) { octet(to, first) = octet(from, first); });
    to += kRow;
    from += kRow;
  }
  u32 sign = operand.type == kHalfBits || operand.type == kUint16 ? 0x8000 : 0x80000000;
  if (operand.type == kHalfPair) sign = 0x80008000;
  const u32 cleared = operand.absolute ? sign : 0;
  const u32 flipped = operand.negate ? sign : 0;
  for_each_octet([&](unsigned first) { octet(to, first) = (octet(from, first) & ~cleared) ^ flipped; });
}

const u32* rearrange_pair(const Operand& operand, const u32* from, u32* to) {
  const u32 flipped = (operand.negate ? 0x8000 : 0) | (operand.negate_high ? 0x80000000 : 0);
  for_each_octet([&](unsigned first) {
    const Octet pair = octet(from, first);
    octet(to, first) =
        ((pair >> operand.shift & 0xffff) | (operand.high_from_low ? pair << 16 : pair >> 16 << 16)) ^
        flipped;
  });
  return to;
}

[[gnu::always_inline]] inline const u32* modified(const Operand& operand, const u32* from, u32* spare) {
  if (operand.rearranged) return rearrange_pair(operand, from, spare);
  if (operand.width != 32) extract_field(operand, spare, std::exchange(from, spare));
  if (operand.negate || operand.absolute) change_sign(operand, spare, std::exchange(from, spare));
  return from;
}

[[gnu::always_inline]] inline const u32* expand_mask(u32 mask, u32* spare) {
  for_each_octet([&](unsigned first) { octet(spare, first) = octet_of_mask(mask, first); });
  return spare;
}

const u32* prepare(const Wave& wave, const Operand& operand, unsigned half, u32* spare) {
  if (operand.type == kLaneMask) {
    const u32 mask =
        operand.kind == Operand::kScalar ? wave.scalars[operand.reg + half] : operand.value >> 32 * half;
    return expand_mask(mask, spare);
  }
  if (operand.type == kLaneIndex) {
    for_each_octet([&](unsigned first) { octet(spare, first) = kOctetLanes + (half * kRow + first); });
    return spare;
  }
  const bool vector = operand.kind == Operand::kVector;
  return modified(operand, vector ? wave.row(half, operand.reg) : broadcast(wave, operand, spare), spare);
}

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

template <class Real>
void scale_and_clamp(u32* row, Real scale, bool clamp, bool nan_to_zero) {
  for (unsigned lane = 0; lane < kRow; ++lane) {
    Real value = load_lane<Real>(row, lane) * scale;
    if (clamp) value = value > 1 ? 1 : (value > 0 || (__builtin_isnan(value) && !nan_to_zero) ? value : 0);
    store_lane(row, nullptr, lane, value);
  }
}

[[gnu::noinline]] void narrow_to_half(u32* row, bool flush, bool saturate) {
  for_each_octet([&](unsigned first) {
    const Octet wide = octet(row, first);
    const __m128i halves = _mm256_cvtps_ph(reinterpret_cast<__m256>(wide), _MM_FROUND_CUR_DIRECTION);
    auto bits = reinterpret_cast<Octet>(_mm256_cvtepu16_epi32(halves));
    if (flush) bits = (bits & 0x7c00) == 0 ? bits & 0x8000 : bits;
    if (saturate) bits += ((bits & 0x7fff) == 0x7c00) & ((wide & 0x7fffffff) != 0x7f800000);
    octet(row, first) = bits;
  });
}

void finish_result(const Wave& wave, const Instruction& instruction, u32 mode, u32* row) {
  const Type type = instruction.destination.type;
  if (instruction.clamp && (type == kUint16 || type == kInt16)) {
    const i32 lowest = type == kInt16 ? -0x8000 : 0;
    for (unsigned lane = 0; lane < kRow; ++lane)
      row[lane] = std::clamp<i32>(row[lane], lowest, lowest + 0xffff);
  }
  if (!is_real(type)) return;
  const bool flush = (mode_field(mode, kModeDenormals, type) & kKeepOutputs) == 0;
  if (instruction.clamp || instruction.output_scale != 0) {
    constexpr float kScales[] = {1, 2, 4, 0.5};
    const bool modeless = wave.group->model->generation() >= 12;
    const float scale =
        flush && (modeless || (mode & kModeIeee) == 0) ? kScales[instruction.output_scale] : 1;
    const bool nan_to_zero = modeless || (mode & kModeClampNan) != 0;
    if (type == kDouble) {
      scale_and_clamp<double>(row, scale, instruction.clamp, nan_to_zero);
    } else {
      scale_and_clamp(row, scale, instruction.clamp, nan_to_zero);
    }
  }
  if (type == kHalf) {
    narrow_to_half(row, flush, (mode & kModeSaturateHalf) != 0);
  } else if (flush) {
    flush_row(type, row, row);
  }
}

void insert_field(const Operand& operand, u32* row, const u32* old) {
  const unsigned above = 32 - operand.width;
  const u32 field = (~0U >> above) << operand.shift;
  const u32 written = operand.sign_extend ? ~0U : field;
  const u32 kept = operand.preserve ? ~field : 0;
  for_each_octet([&](unsigned first) {
    const auto extended =
        reinterpret_cast<Octet>(reinterpret_cast<SignedOctet>(octet(row, first) << above) >> above);
    octet(row, first) = (extended << operand.shift & written) | (octet(old, first) & kept);
  });
}

void write_result(Wave& wave, const Operand& operand, unsigned half, u32 mask, u32* result) {
  if (operand.kind == Operand::kVector) {
    u32* row = wave.row(half, operand.reg);
    if (operand.width != 32) insert_field(operand, result, row);
    copy_lanes(row, result, mask);
    if (operand.count == 2) copy_lanes(row + kRow, result + kRow, mask);
  } else if (operand.kind == Operand::kScalar) {
    wave.scalars[operand.reg] = result[0] & ~0U >> (32 - operand.width);
  }
}

// Fetches the first source across lanes, and returns the lanes that stay enabled.
u64 gather_pattern(const Wave& wave, const Instruction& instruction, u64 exec, std::array<Rows<2>, 2>& rows) {
  const LanePattern& pattern = *instruction.pattern;
  const Operand& operand = instruction.sources[0];
  u64 enabled = exec & pattern.enabled;
  for (unsigned lane = 0; lane < wave.lanes(); ++lane) {
    const i8 from = pattern.source[lane];
    const bool valid = from >= 0 && (pattern.fetch_inactive || (exec >> from & 1) != 0);
    if (!valid && !pattern.zero_fill) enabled &= ~(u64{1} << lane);
    for (unsigned dword = 0; dword < operand.count; ++dword) {
      rows[lane / kRow].lanes[dword * kRow + lane % kRow] = valid ? wave.lane(operand.reg + dword, from) : 0;
    }
  }
  return enabled;
}

void run_general(Wave& wave, const Instruction& instruction) {
  // The scalar unit's floating-point instructions borrow the first lane.
  const bool scalar = instruction.destination.kind == Operand::kScalar || instruction.flag.reg == kScc;
  u64 exec = scalar ? 1 : wave.exec();
  std::array<Rows<2>, 2> gathered;
  if (instruction.pattern) exec = gather_pattern(wave, instruction, exec, gathered);
  constexpr u32 kOverridden = 15 << kModeRounding | 3 << kModeDenormals;
  const u32 mode = instruction.ignores_mode ? wave.mode & ~kOverridden : wave.mode;
  const Type result_type = instruction.destination.type;
  const RoundingScope rounding(is_real(result_type) ? mode_field(mode, kModeRounding, result_type) : 0);
  u64 flags = 0;
  for (unsigned half = 0; half < wave.half_count; ++half) {
    const auto mask = static_cast<u32>(exec >> 32 * half);
    if (mask == 0) continue;
    std::array<Rows<2>, 4> spare;
    std::array<const u32*, 4> rows{};
    for (size_t index = 0; index < instruction.control; ++index) {
      const Operand& source = instruction.sources[index];
      u32* own = spare[index].lanes;
      rows[index] = index == 0 && instruction.pattern ? modified(source, gathered[half].lanes, own)
                                                      : prepare(wave, source, half, own);
      if (is_real(source.type) && (mode_field(mode, kModeDenormals, source.type) & kKeepInputs) == 0) {
        flush_row(source.type, own, std::exchange(rows[index], own));
      }
    }
    Rows<2> result;
    Rows<1> flag;
    instruction.compute(result.lanes, rows[0], rows[1], rows[2], rows[3], flag.lanes);
    finish_result(wave, instruction, mode, result.lanes);
    write_result(wave, instruction.destination, half, mask, result.lanes);
    if (instruction.flag.kind != Operand::kNone) flags |= u64{mask_of_row(flag.lanes) & mask} << 32 * half;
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
  const bool by_mode = (wave.unusual & kIndexedRegisters) != 0;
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
  if (move(moved.destination, 3)) run_general(wave, moved);
}

void run_slowly(Wave& wave, const Instruction& instruction) {
  ((wave.unusual & kIndexedRegisters) != 0 ? run_indexed : run_general)(wave, instruction);
}

enum Fetch : unsigned { kDirect, kBroadcast, kPrepared, kFetches };
enum Output : unsigned { kValue, kFlag, kValueAndFlag, kOutputs };

template <Fetch How>
[[gnu::always_inline]] inline const u32* fetch(const Wave& wave, const Operand& operand, unsigned half,
                                               u32* spare) {
  if constexpr (How == kDirect) return wave.row(half, operand.reg);
  if constexpr (How == kBroadcast) return broadcast(wave, operand, spare);
  if (operand.type == kLaneMask && operand.kind == Operand::kScalar)
    return expand_mask(wave.scalars[operand.reg + half], spare);
  return prepare(wave, operand, half, spare);
}

template <Fetch A, Fetch B, Fetch C>
[[gnu::always_inline]] inline void compute_half(Wave& wave, const Instruction& instruction, unsigned half,
                                                u32* result, u32* flag) {
  auto& spare = wave.group->broadcasts;
  const u32* a = fetch<A>(wave, instruction.sources[0], half, spare[0]);
  const u32* b = fetch<B>(wave, instruction.sources[1], half, spare[1]);
  const u32* c = fetch<C>(wave, instruction.sources[2], half, spare[2]);
  instruction.compute(result, a, b, c, nullptr, flag);
}

template <Fetch A, Fetch B, Fetch C, Output Out>
[[gnu::noinline]] void run_masked(Wave& wave, const Instruction& instruction) {
  if ((wave.unusual & instruction.sensitivity) != 0) [[unlikely]] {
    run_slowly(wave, instruction);
    return;
  }
  u64 flags = 0;
  unsigned half = 0;
  do {
    const u32 mask = wave.scalars[kExec + half];
    if (mask == 0) continue;
    Rows<2> partial;
    Rows<1> flag;
    u32* result = wave.row(half, instruction.destination.reg);
    const bool direct = Out == kFlag || mask == kAllLanes;
    compute_half<A, B, C>(wave, instruction, half, direct ? result : partial.lanes, flag.lanes);
    if (!direct) [[unlikely]] {
      copy_lanes(result, partial.lanes, mask);
      if (instruction.destination.count == 2) copy_lanes(result + kRow, partial.lanes + kRow, mask);
    }
    if constexpr (Out != kValue) flags |= u64{mask_of_row(flag.lanes) & mask} << 32 * half;
  } while (++half < wave.half_count);
  if constexpr (Out != kValue) wave.set_mask(instruction.flag.reg, flags);
}

// The commonest case needs no stack frame: a full wave32 that writes only a value.
template <Fetch A, Fetch B, Fetch C, Output Out>
void run_quickly(Wave& wave, const Instruction& instruction) {
  if (Out == kValue && wave.half_count == 1 && wave.scalars[kExec] == kAllLanes &&
      (wave.unusual & instruction.sensitivity) == 0) {
    compute_half<A, B, C>(wave, instruction, 0, wave.row(0, instruction.destination.reg),
                          wave.group->ignored_flags);
  } else {
    run_masked<A, B, C, Out>(wave, instruction);
  }
}

template <unsigned Index>
constexpr Handler quick_handler() {
  constexpr auto kOut = static_cast<Output>(Index / 27);
  constexpr auto kThird = kOut == kFlag ? kDirect : static_cast<Fetch>(Index / 9 % 3);
  return run_quickly<static_cast<Fetch>(Index % 3), static_cast<Fetch>(Index / 3 % 3), kThird, kOut>;
}

Fetch fetch_for(const Operand& operand) {
  const bool implied = operand.type == kLaneMask || operand.type == kLaneIndex;
  if (implied || operand.rearranged || operand.width != 32 || operand.negate || operand.absolute)
    return kPrepared;
  return operand.kind == Operand::kScalar || operand.kind == Operand::kConstant ? kBroadcast : kDirect;
}

}  // namespace

Handler vector_handler(const Instruction& instruction) {
  static constexpr auto kHandlers = []<unsigned... Index>(std::integer_sequence<unsigned, Index...>) {
    return std::array{quick_handler<Index>()...};
  }(std::make_integer_sequence<unsigned, 27 * kOutputs>{});
  const Operand& result = instruction.destination;
  const auto& sources = instruction.sources;
  if (result.relative || sources[0].relative) return run_indexed;
  if (instruction.pattern || instruction.clamp || instruction.output_scale != 0 || instruction.ignores_mode ||
      instruction.writes_exec || instruction.flag.reg == kScc || result.kind == Operand::kScalar ||
      result.width != 32 || result.type == kHalf || instruction.control > 3) {
    return run_slowly;
  }
  Output output = result.kind == Operand::kNone ? kFlag : kValueAndFlag;
  if (instruction.flag.kind == Operand::kNone ||
      (output == kValueAndFlag && instruction.flag.reg == kDiscard)) {
    output = kValue;
  }
  return kHandlers[fetch_for(sources[0]) + 3 * fetch_for(sources[1]) + 9 * fetch_for(sources[2]) +
                   27 * output];
}

}  // namespace transom::emulator
