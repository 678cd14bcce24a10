// Matrix instructions: WMMA on RDNA and MFMA on CDNA. Each computes D = A * B + C, on one block or several.
#include <algorithm>
#include <cmath>

#include "emulator/isa/bits.h"
#include "emulator/isa/float_formats.h"
#include "emulator/isa/syntax.h"
#include "emulator/isa/wave.h"
#include "support/text.h"

namespace transom::emulator {
namespace {

enum class Element { kF64, kF32, kXf32, kF16, kBf16, kFp8, kBf8, kOcpFp8, kOcpBf8, kI32, kI8, kU8, kI4, kU4 };

unsigned bits_of(Element element) {
  constexpr unsigned kBits[] = {64, 32, 32, 16, 16, 8, 8, 8, 8, 32, 8, 8, 4, 4};
  return kBits[static_cast<int>(element)];
}

// Where an element is: its lane, and its first bit in the operand's registers.
struct Place {
  u8 lane;
  u16 bit;
};

}  // namespace

// The places are in the order [block][row][k] for A, [block][k][column] for B, and [block][row][column].
struct MatrixLayout {
  unsigned size = 0;
  unsigned depth = 0;
  unsigned blocks = 1;
  std::array<Element, 3> elements{};
  std::array<std::vector<Place>, 3> places;
  std::array<u32, 3> negated{};  // Bit 0: even elements; bit 1: odd ones.
  bool absolute_addend = false;
  bool duplicated = false;  // The upper lanes must repeat A and B.
};

namespace {

double element_value(const Wave& wave, const Operand& operand, Element element, Place place) {
  const bool constant = operand.kind == Operand::kConstant;
  const auto dword = [&](unsigned extra) {
    return constant ? static_cast<u32>(operand.value >> 32 * extra)
                    : wave.lane(operand.reg + place.bit / 32 + extra, place.lane);
  };
  const u32 bits = constant ? dword(0) : dword(0) >> place.bit % 32;
  switch (element) {
    case Element::kF64: return std::bit_cast<double>(bits | u64{dword(1)} << 32);
    case Element::kF32: return std::bit_cast<float>(bits);
    case Element::kXf32: return std::bit_cast<float>(bits >> 13 << 13);
    case Element::kF16: return half_value(bits);
    case Element::kBf16: return bfloat_value(constant ? bits >> 16 : bits);
    case Element::kFp8: return byte_float_value(bits, kFp8Cdna);
    case Element::kBf8: return byte_float_value(bits, kBf8Cdna);
    case Element::kOcpFp8: return byte_float_value(bits, kFp8Ocp);
    case Element::kOcpBf8: return byte_float_value(bits, kBf8Ocp);
    case Element::kI32: return static_cast<i32>(bits);
    case Element::kI8: return sign_extended<8>(bits);
    case Element::kU8: return bits & 0xff;
    case Element::kI4: return sign_extended<4>(bits);
    case Element::kU4: return bits & 0xf;
  }
  return 0;
}

void store_element(Wave& wave, const Instruction& instruction, Element element, Place place, double value) {
  const unsigned reg = instruction.destination.reg + place.bit / 32;
  u32& dword = wave.lane(reg, place.lane);
  const auto single = static_cast<float>(value);
  if (element == Element::kF64) {
    dword = static_cast<u32>(std::bit_cast<u64>(value));
    wave.lane(reg + 1, place.lane) = std::bit_cast<u64>(value) >> 32;
  } else if (element == Element::kI32) {
    dword = static_cast<u32>(
        static_cast<i64>(instruction.clamp ? std::clamp(value, -0x1p31, 0x1p31 - 1) : value));
  } else if (element == Element::kF32) {
    dword = std::bit_cast<u32>(single);
  } else {
    const u32 bits = element == Element::kF16 ? half_bits(single) : bfloat_bits(single);
    dword = (dword & ~(0xffffU << place.bit % 32)) | bits << place.bit % 32;
  }
}

void require_duplicates(const Wave& wave, const Operand& operand) {
  for (unsigned reg = operand.reg; reg < operand.reg + operand.count; ++reg) {
    for (unsigned lane = 16; lane < wave.lanes(); lane += 16) {
      if (!std::equal(wave.row(0, reg), wave.row(0, reg) + 16, &wave.lane(reg, lane))) {
        reject("lanes 16 and up do not repeat the matrix in lanes 0 to 15");
      }
    }
  }
}

// The whole wave takes part, whatever EXEC holds. Sums are kept in double precision.
void run_matrix(Wave& wave, const Instruction& instruction) {
  const MatrixLayout& layout = *instruction.matrix;
  if (layout.duplicated) {
    require_duplicates(wave, instruction.sources[0]);
    require_duplicates(wave, instruction.sources[1]);
  }
  std::array<std::array<double, 2048>, 3> values;
  for (size_t operand = 0; operand < 3; ++operand) {
    const unsigned element_bits = bits_of(layout.elements[operand]);
    double* next = values[operand].data();
    for (const Place place : layout.places[operand]) {
      double value = element_value(wave, instruction.sources[operand], layout.elements[operand], place);
      if (operand == 2 && layout.absolute_addend) value = std::fabs(value);
      const bool negated =
          layout.negated[operand] != 0 && (layout.negated[operand] >> place.bit / element_bits % 2 & 1) != 0;
      *next++ = negated ? -value : value;
    }
  }
  auto& [a, b, sums] = values;
  const unsigned size = layout.size;
  for (unsigned row = 0; row < layout.blocks * size; ++row) {
    for (unsigned k = 0; k < layout.depth; ++k) {
      const double factor = a[row * layout.depth + k];
      const double* from = &b[(row / size * layout.depth + k) * size];
      double* to = &sums[row * size];
      for (unsigned column = 0; column < size; ++column)
        to[column] = std::fma(factor, from[column], to[column]);
    }
  }
  const double* next = sums.data();
  for (const Place place : layout.places[2])
    store_element(wave, instruction, layout.elements[2], place, *next++);
}

// Each function gives a lane and the element's index in it.
template <class Input, class Output>
void lay_out(MatrixLayout& layout, unsigned result_bits, unsigned result_shift, Input input, Output output) {
  const auto add = [&](size_t operand, std::pair<unsigned, unsigned> at, unsigned bits, unsigned shift = 0) {
    layout.places[operand].push_back({static_cast<u8>(at.first), static_cast<u16>(at.second * bits + shift)});
  };
  const unsigned input_bits = bits_of(layout.elements[0]);
  for (unsigned block = 0; block < layout.blocks; ++block) {
    for (unsigned index = 0; index < layout.size * layout.depth; ++index) {
      add(0, input(block, index / layout.depth, index % layout.depth), input_bits);
      add(1, input(block, index % layout.size, index / layout.size), input_bits);
    }
    for (unsigned index = 0; index < layout.size * layout.size; ++index) {
      add(2, output(block, index / layout.size, index % layout.size), result_bits, result_shift);
    }
  }
}

void lay_out_rdna3(const Syntax& syntax, MatrixLayout& layout) {
  const unsigned groups = syntax.shape().lanes / 16;
  layout.duplicated = true;
  lay_out(
      layout, 32, (syntax.list("op_sel") >> 2 & 1) * 16,
      [](unsigned, unsigned line, unsigned k) { return std::pair{line, k}; },
      [&](unsigned, unsigned row, unsigned column) {
        return std::pair{row % groups * 16 + column, row / groups};
      });
}

void lay_out_rdna4(const Syntax& syntax, MatrixLayout& layout) {
  if (syntax.shape().lanes != 32) reject("the emulator knows RDNA 4's matrix instructions only in wave32");
  const unsigned run = layout.depth / 2;
  lay_out(
      layout, bits_of(layout.elements[2]), 0,
      [&](unsigned, unsigned line, unsigned k) { return std::pair{k / run * 16 + line, k % run}; },
      [](unsigned, unsigned row, unsigned column) { return std::pair{row / 8 * 16 + column, row % 8}; });
}

void lay_out_cdna(const Syntax& syntax, MatrixLayout& layout) {
  const unsigned size = layout.size;
  const bool doubles = layout.elements[2] == Element::kF64;
  const unsigned blocks = layout.blocks =
      syntax.destination(0).count * 64 / (size * size) / (doubles ? 2 : 1);
  const unsigned run = layout.depth * size * blocks / 64;
  const auto input = [&](unsigned block, unsigned line, unsigned k) {
    return std::pair{line + size * (block + blocks * (k / run)), k % run};
  };
  const auto output = [&](unsigned block, unsigned row, unsigned column) {
    if (doubles) return std::pair{column + 4 * block + 16 * (row % 4), row / 4};
    const unsigned quad = (block * size + row) / 4;  // Four rows lie in the registers of one lane.
    return std::pair{column + size * (quad % (64 / size)), quad / (64 / size) * 4 + row % 4};
  };
  lay_out(layout, doubles ? 64 : 32, 0, input, output);
}

// CBSZ and ABID give several blocks the same A; BLGP moves B between groups of lanes.
void apply_broadcasts(const Syntax& syntax, MatrixLayout& layout) {
  const unsigned span = layout.size << syntax.number("cbsz");
  for (Place& place : layout.places[0]) {
    place.lane =
        (place.lane / span * span + syntax.number("abid") * layout.size % span + place.lane % layout.size) %
        64;
  }
  const i64 pattern = syntax.number("blgp");
  for (Place& place : layout.places[1]) {
    const int lane = place.lane;
    const std::array moved{lane, lane % 32, lane % 32 + 32, (lane + 16) % 64};
    place.lane = pattern < 4 ? moved[pattern] : lane % 16 + 16 * (pattern - 4);
  }
}

Element named_element(std::string_view name, const Syntax& syntax, bool is_signed) {
  const bool ocp = syntax.generation() >= 12;
  const std::pair<std::string_view, Element> elements[] = {
      {"f64", Element::kF64},
      {"f32", Element::kF32},
      {"xf32", Element::kXf32},
      {"f16", Element::kF16},
      {"bf16", Element::kBf16},
      {"fp8", ocp ? Element::kOcpFp8 : Element::kFp8},
      {"bf8", ocp ? Element::kOcpBf8 : Element::kBf8},
      {"i32", Element::kI32},
      {"i8", Element::kI8},
      {"iu8", is_signed ? Element::kI8 : Element::kU8},
      {"iu4", is_signed ? Element::kI4 : Element::kU4},
  };
  for (const auto& [spelling, element] : elements) {
    if (name == spelling) return element;
  }
  reject();
}

// Mnemonics are like v_mfma_f32_16x16x4bf16_1k, v_mfma_f32_16x16x4_4b_f16 and v_wmma_f32_16x16x16_fp8_bf8.
void read_shape(const Syntax& syntax, MatrixLayout& layout) {
  std::vector<std::string> parts = split(syntax.mnemonic(), '_');
  const std::vector<std::string> sizes = split(parts.at(3), 'x');
  const size_t digits = std::min(sizes.at(2).find_first_not_of("0123456789"), sizes[2].size());
  layout.size = parse_integer(sizes[0]);
  layout.depth = parse_integer(sizes[2].substr(0, digits));
  const std::string result = parts[2];
  parts[3] = sizes[2].substr(digits);
  parts.erase(parts.begin(), parts.begin() + 3);
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part[0] <= '9'; });
  const u32 low = syntax.list("neg_lo", syntax.list("neg"));
  const u32 high = syntax.list("neg_hi", syntax.list("neg"));
  layout.elements = {named_element(parts.at(0), syntax, (low & 1) != 0),
                     named_element(parts.back(), syntax, (low & 2) != 0),
                     named_element(result, syntax, true)};
  if (layout.elements[2] == Element::kI32) return;
  layout.negated = {(low & 1) | (high & 1) << 1, (low >> 1 & 1) | (high & 2), (low >> 2 & 1) * 3};
  layout.absolute_addend = (syntax.list("neg_hi") & 4) != 0;
}

}  // namespace

bool bind_matrix(const Syntax& syntax, Instruction& instruction) {
  if (!syntax.has_part("wmma") && !syntax.has_part("mfma")) return false;
  auto layout = std::make_shared<MatrixLayout>();
  read_shape(syntax, *layout);
  if (syntax.has_part("mfma")) {
    lay_out_cdna(syntax, *layout);
    apply_broadcasts(syntax, *layout);
  } else {
    (syntax.generation() >= 12 ? lay_out_rdna4 : lay_out_rdna3)(syntax, *layout);
  }
  const Element result = layout->elements[2];
  const Type constant = result == Element::kF64 ? kDouble : (result == Element::kF16 ? kHalf : kFloat);
  instruction.run = run_matrix;
  instruction.category = kMatrix;
  instruction.clamp = syntax.has("clamp");
  instruction.destination = syntax.destination(0);
  for (size_t index = 0; index < 3; ++index) instruction.sources[index] = syntax.source(index + 1, constant);
  instruction.matrix = std::move(layout);
  return true;
}

}  // namespace transom::emulator
