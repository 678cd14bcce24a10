// CDNA 4's products of matrices whose elements have 8, 6 or 4 bits, with a power of two for each run of 32.
#include <cmath>

#include "emulator/isa/float_formats.h"
#include "emulator/isa/syntax.h"
#include "emulator/isa/wave.h"

namespace transom::emulator {
namespace {

struct SmallFormat {
  unsigned bits;
  ByteFormat format;
};
// In the order of CBSZ and BLGP. Those of less than a byte have no NaN and no infinity.
constexpr SmallFormat kFormats[] = {
    {8, kFp8Ocp}, {8, kBf8Ocp}, {6, {3, 1, true}}, {6, {2, 3, true}}, {4, {1, 1, true}}};

constexpr unsigned kRun = 32;
constexpr unsigned kElements = 64 * kRun;

double element(const Wave& wave, const Operand& operand, SmallFormat small, unsigned lane, unsigned index) {
  const unsigned bit = index * small.bits;
  const unsigned reg = operand.reg + bit / 32;
  const u32 bits = (wave.lane(reg, lane) | u64{wave.lane(reg + 1, lane)} << 32) >> bit % 32;
  const u32 sign = 1U << (small.bits - 1);
  return byte_float_value((bits & (sign - 1)) | ((bits & sign) != 0 ? 0x80 : 0), small.format);
}

double scale_in(const Wave& wave, const Operand& operand, unsigned lane) {
  const u32 exponent = wave.read_lane(operand, lane) >> operand.shift & 0xff;
  return exponent == 0xff ? NAN : std::ldexp(1.0, static_cast<int>(exponent) - 127);
}

// A's rows or B's columns, one after another. A lane holds one run of a line; or, of bytes, two half runs.
std::array<double, kElements> read_factor(const Wave& wave, const Instruction& instruction, unsigned which,
                                          unsigned size) {
  const SmallFormat small = kFormats[instruction.control >> 4 * which & 15];
  const unsigned depth = kElements / size;
  const unsigned held = small.bits == 8 ? kRun / 2 : kRun;
  const unsigned groups = 64 / size;
  std::array<double, kElements> values;
  for (unsigned line = 0; line < size; ++line) {
    for (unsigned k = 0; k < depth; ++k) {
      values[line * depth + k] =
          element(wave, instruction.sources[which], small, line + size * (k / held % groups),
                  k / held / groups * held + k % held) *
          scale_in(wave, instruction.sources[3 + which], line + size * (k / kRun));
    }
  }
  return values;
}

void run_scaled_matrix(Wave& wave, const Instruction& instruction) {
  const unsigned count = instruction.destination.count;
  const unsigned size = count == 4 ? 16 : 32;
  const unsigned depth = kElements / size;
  const auto a = read_factor(wave, instruction, 0, size);
  const auto b = read_factor(wave, instruction, 1, size);
  for (unsigned lane = 0; lane < 64; ++lane) {
    std::array<float, 16> results{};
    for (unsigned index = 0; index < count; ++index) {
      const unsigned row = (index / 4 * (64 / size) + lane / size) * 4 + index % 4;
      Operand addend = instruction.sources[2];
      addend.reg += index;
      double sum = std::bit_cast<float>(wave.read_lane(addend, lane));
      for (unsigned k = 0; k < depth; ++k) sum += a[row * depth + k] * b[lane % size * depth + k];
      results[index] = static_cast<float>(sum);
    }
    for (unsigned index = 0; index < count; ++index) {
      wave.lane(instruction.destination.reg + index, lane) = std::bit_cast<u32>(results[index]);
    }
  }
}

}  // namespace

bool bind_scaled_matrix(const Syntax& syntax, Instruction& instruction) {
  if (!syntax.has_part("mfma") || !syntax.has_part("f8f6f4")) return false;
  instruction.run = run_scaled_matrix;
  instruction.form = kPlain;
  instruction.category = kMatrix;
  instruction.destination = syntax.destination(0);
  for (unsigned index = 0; index < 3; ++index) instruction.sources[index] = syntax.source(index + 1, kFloat);
  for (unsigned which = 0; which < 2; ++which) {
    const u32 format = syntax.number(which == 0 ? "cbsz" : "blgp");
    if (format >= std::size(kFormats) || instruction.sources[which].count != kFormats[format].bits) {
      reject("the registers do not suit the matrix's format");
    }
    instruction.control |= format << 4 * which;
    Operand& scale = instruction.sources[3 + which];
    scale = syntax.has_part("scale") ? syntax.source(4 + which, kFloat)
                                     : Operand{.value = std::bit_cast<u32>(1.0F), .kind = Operand::kConstant};
    // A constant gives its exponent, and a register one of its bytes.
    const u32 byte = (syntax.list("op_sel") >> which & 1) | (syntax.list("op_sel_hi") >> which & 1) << 1;
    scale.shift = scale.kind == Operand::kConstant ? 23 : 8 * byte;
  }
  return true;
}

}  // namespace transom::emulator
