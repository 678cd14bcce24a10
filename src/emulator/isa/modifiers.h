// What happens to a vector operation's sources and result: selections, signs, clamping and the MODE
// register's denormals. The interpreter and the compiler both use these.
#pragma once
#include "emulator/isa/lanes.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {

inline bool is_real(Type type) { return type == kHalf || type == kFloat || type == kDouble; }

// The two bits at `field` that govern a type.
inline u32 mode_field(u32 mode, unsigned field, Type type) {
  return mode >> (field + (type == kFloat ? 0 : 2)) & 3;
}

inline u32 mode_for(const Instruction& instruction, u32 mode) {
  constexpr u32 kOverridden = 15 << kModeRounding | 3 << kModeDenormals;
  return instruction.ignores_mode ? mode & ~kOverridden : mode;
}

// Zero is to nearest.
inline u32 rounding_for(const Instruction& instruction, u32 mode) {
  const Type type = instruction.destination.type;
  return is_real(type) ? mode_field(mode_for(instruction, mode), kModeRounding, type) : 0;
}

template <class Word>
Pair<Word> flush_denormals(Type type, Pair<Word> value) {
  if (type == kFloat) return {without_denormals(value.low), value.high};
  if (type == kHalf) {
    const auto tiny = as<i32>(value.low & 0x7fffffff) < std::bit_cast<i32>(0x1p-14F);
    return {value.low & ~(as<u32>(tiny) >> 1), value.high};
  }
  const auto tiny = (value.high & 0x7ff00000) == 0;
  return {cleared(tiny, value.low), value.high & ~(as<u32>(tiny) >> 1)};
}

template <class Word>
Lanes<u32, Word> extract_field(const Operand& operand, Lanes<u32, Word> bits) {
  auto field = bits >> operand.shift;
  if (operand.sign_extend || (operand.type == kInt16 && operand.width == 16)) {
    field = as<u32>(extended(field, operand.width));
    if (operand.type == kUint16) field = field & 0xffff;
  } else if (operand.shift + operand.width != 32) {
    field = field & ((1U << operand.width) - 1);
  }
  return operand.type == kHalf ? as<u32>(from_half(field)) : field;
}

template <class Word>
Pair<Word> modify_source(const Operand& operand, u32 mode, Pair<Word> value) {
  auto& low = value.low;
  if (operand.rearranged) {
    const u32 flipped = (operand.negate ? 0x8000 : 0) | (operand.negate_high ? 0x80000000 : 0);
    low =
        ((low >> operand.shift & 0xffff) | (operand.high_from_low ? low << 16 : low & 0xffff0000)) ^ flipped;
    return value;
  }
  if (operand.width != 32) low = extract_field(operand, low);
  if (is_real(operand.type) && (mode_field(mode, kModeDenormals, operand.type) & kKeepInputs) == 0) {
    value = flush_denormals(operand.type, value);
  }
  u32 sign = operand.type == kHalfBits || operand.type == kUint16 ? 0x8000 : 0x80000000;
  if (operand.type == kHalfPair) sign = 0x80008000;
  auto& top = is_wide(operand.type) ? value.high : low;
  if (operand.absolute) top = top & ~sign;
  if (operand.negate) top = top ^ sign;
  return value;
}

template <class Word>
Pair<Word> scale_and_clamp(const Instruction& instruction, float scale, bool nan_to_zero, Pair<Word> value) {
  const auto change = [&](auto real) {
    real = real * scale;
    if (!instruction.clamp) return real;
    return min(1, cleared(nan_to_zero ? real.template is<host::kIsNotGreater>(0) : real <= 0, real));
  };
  if (instruction.destination.type == kDouble) return on_doubles(change, value);
  return {as<u32>(change(as<float>(value.low))), value.high};
}

template <class Word>
Lanes<u32, Word> narrow_to_half(Lanes<u32, Word> wide, bool flush, bool saturate) {
  auto bits = to_half(as<float>(wide));
  if (flush) bits = select((bits & 0x7c00) == 0, bits & 0x8000, bits);
  if (saturate) bits = bits + as<u32>(((bits & 0x7fff) == 0x7c00) & ((wide & 0x7fffffff) != 0x7f800000));
  return bits;
}

template <class Word>
Lanes<u32, Word> insert_field(const Operand& operand, Lanes<u32, Word> bits, Lanes<u32, Word> old) {
  const u32 field = ~0U >> (32 - operand.width) << operand.shift;
  bits = operand.sign_extend ? as<u32>(extended(bits, operand.width)) << operand.shift
                             : bits << operand.shift & field;
  return operand.preserve ? bits | (old & ~field) : bits;
}

// `old` is what the destination holds.
template <class Word>
Pair<Word> modify_result(const Instruction& instruction, const GpuModel& model, u32 mode, Pair<Word> value,
                         Lanes<u32, Word> old) {
  const Operand& operand = instruction.destination;
  if (instruction.clamp && (operand.type == kUint16 || operand.type == kInt16)) {
    const i32 lowest = operand.type == kInt16 ? -0x8000 : 0;
    value.low = as<u32>(min(max(as<i32>(value.low), lowest), lowest + 0xffff));
  }
  if (is_real(operand.type)) {
    const bool flush = (mode_field(mode, kModeDenormals, operand.type) & kKeepOutputs) == 0;
    if (instruction.clamp || instruction.output_scale != 0) {
      constexpr float kScales[] = {1, 2, 4, 0.5};
      const bool modeless = !model.has(kIeeeModeBits);
      const bool scales = flush && (modeless || (mode & kModeIeee) == 0);
      value = scale_and_clamp(instruction, scales ? kScales[instruction.output_scale] : 1,
                              modeless || (mode & kModeClampNan) != 0, value);
    }
    if (operand.type == kHalf) {
      value.low = narrow_to_half(value.low, flush, (mode & kModeSaturateHalf) != 0);
    } else if (flush) {
      value = flush_denormals(operand.type, value);
    }
  }
  if (operand.kind == Operand::kVector && operand.width != 32)
    value.low = insert_field(operand, value.low, old);
  return value;
}

}  // namespace transom::emulator
