// Matrix instructions: WMMA on RDNA and MFMA on CDNA. Each computes D = A * B + C, on one block or several.
#include <algorithm>
#include <cmath>

#include "emulator/isa/bits.h"
#include "emulator/isa/float_formats.h"
#include "emulator/isa/rows.h"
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

// Where four elements are: the first of their lanes, and their first bit in the operand's registers.
struct Place {
  u8 lane;
  u16 bit;
  u32 byte = 0;  // The same place, as a distance from the operand's first row.
};

}  // namespace

// The places are in the order [block][k][row] for A, [block][k][column] for B, and [block][row][column].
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

using Four = __m256d;
using FourDwords = u32 __attribute__((vector_size(16), may_alias));
using FourSigned = i32 __attribute__((vector_size(16)));

FourDwords& dwords_at(const Wave& wave, unsigned reg, Place place) {
  return reinterpret_cast<FourDwords&>(wave.lane(reg + place.bit / 32, place.lane));
}

template <Element Kind>
Four widen_elements(FourDwords bits, FourDwords high) {
  const auto floats = [](FourDwords from) { return _mm256_cvtps_pd(reinterpret_cast<__m128>(from)); };
  const auto integers = [](auto from) { return _mm256_cvtepi32_pd(reinterpret_cast<__m128i>(from)); };
  const auto with_sign = [&](int spare) {
    return integers(reinterpret_cast<FourSigned>(bits << spare) >> spare);
  };
  const auto bytes = [&](ByteFormat format) {
    return Four{byte_float_value(bits[0], format), byte_float_value(bits[1], format),
                byte_float_value(bits[2], format), byte_float_value(bits[3], format)};
  };
  switch (Kind) {
    case Element::kF64:
      return reinterpret_cast<Four>(__builtin_shufflevector(bits, high, 0, 4, 1, 5, 2, 6, 3, 7));
    case Element::kF32: return floats(bits);
    case Element::kXf32: return floats(bits >> 13 << 13);
    case Element::kF16:
      return _mm256_cvtps_pd(_mm_cvtph_ps(
          _mm_shuffle_epi8(reinterpret_cast<__m128i>(bits), _mm_set1_epi64x(0x0d0c090805040100))));
    case Element::kBf16: return floats(bits << 16);
    case Element::kFp8: return bytes(kFp8Cdna);
    case Element::kBf8: return bytes(kBf8Cdna);
    case Element::kOcpFp8: return bytes(kFp8Ocp);
    case Element::kOcpBf8: return bytes(kBf8Ocp);
    case Element::kI32: return integers(bits);
    case Element::kI8: return with_sign(24);
    case Element::kU8: return integers(bits & 0xff);
    case Element::kI4: return with_sign(28);
    case Element::kU4: return integers(bits & 0xf);
  }
  return Four{};
}

template <Element Kind>
[[gnu::flatten]] void read_elements(const Wave& wave, const Operand& operand,
                                    const std::vector<Place>& places, Four* to) {
  if (operand.kind == Operand::kConstant) {
    const u32 low = static_cast<u32>(operand.value) >> (Kind == Element::kBf16 ? 16 : 0);
    std::fill_n(
        to, places.size(),
        widen_elements<Kind>(FourDwords{} + low, FourDwords{} + static_cast<u32>(operand.value >> 32)));
    return;
  }
  const auto* first = reinterpret_cast<const u8*>(wave.row(0, operand.reg));
  for (const Place& place : places) {
    const auto load = [&](unsigned bytes) {
      return reinterpret_cast<FourDwords>(
          _mm_loadu_si128(reinterpret_cast<const __m128i*>(first + place.byte + bytes)));
    };
    const bool nibbles = Kind == Element::kI4 || Kind == Element::kU4;
    *to++ = widen_elements<Kind>(nibbles ? load(0) >> place.bit % 8 : load(0), load(kRow * sizeof(u32)));
  }
}

void read_matrix(const Wave& wave, const Instruction& instruction, size_t operand, Four* to) {
  static constexpr auto kReaders = []<int... Kind>(std::integer_sequence<int, Kind...>) {
    return std::array{read_elements<Element{Kind}>...};
  }(std::make_integer_sequence<int, static_cast<int>(Element::kU4) + 1>{});
  const MatrixLayout& layout = *instruction.matrix;
  const Element element = layout.elements[operand];
  kReaders[static_cast<int>(element)](wave, instruction.sources[operand], layout.places[operand], to);
  const bool absolute = operand == 2 && layout.absolute_addend;
  if (!absolute && layout.negated[operand] == 0) return;
  for (const Place& place : layout.places[operand]) {
    if (absolute) *to = _mm256_andnot_pd(_mm256_set1_pd(-0.0), *to);
    if ((layout.negated[operand] >> place.bit / bits_of(element) % 2 & 1) != 0) *to = -*to;
    ++to;
  }
}

void write_matrix(Wave& wave, const Instruction& instruction, const Four* from) {
  const MatrixLayout& layout = *instruction.matrix;
  const unsigned reg = instruction.destination.reg;
  auto* first = reinterpret_cast<u8*>(wave.row(0, reg));
  const auto write_all = [&](auto narrow) {
    for (const Place& place : layout.places[2]) {
      auto& dwords = *reinterpret_cast<FourDwords*>(first + (place.byte & ~3));
      dwords = reinterpret_cast<FourDwords>(narrow(*from++, dwords, place));
    }
  };
  const auto write_halves = [&](u32 (*narrow)(float)) {
    write_all([&](Four values, FourDwords old, Place place) {
      const FourDwords bits{narrow(values[0]), narrow(values[1]), narrow(values[2]), narrow(values[3])};
      return (old & ~(0xffffU << place.bit % 32)) | bits << place.bit % 32;
    });
  };
  switch (layout.elements[2]) {
    case Element::kF32:
      write_all([](Four values, FourDwords, Place) { return _mm256_cvtpd_ps(values); });
      break;
    case Element::kF16: write_halves(half_bits); break;
    case Element::kBf16: write_halves(bfloat_bits); break;
    case Element::kF64:
      write_all([&](Four values, FourDwords, Place place) {
        const auto halves = reinterpret_cast<Octet>(values);
        dwords_at(wave, reg + 1, place) = __builtin_shufflevector(halves, halves, 1, 3, 5, 7);
        return __builtin_shufflevector(halves, halves, 0, 2, 4, 6);
      });
      break;
    default:
      write_all([&](Four values, FourDwords, Place) {
        if (instruction.clamp)
          values = _mm256_min_pd(_mm256_max_pd(values, _mm256_set1_pd(-0x1p31)), _mm256_set1_pd(0x1p31 - 1));
        const auto halves =
            reinterpret_cast<Octet>(values + 0x1.8p52);  // Leaves the integer in the low bits.
        return __builtin_shufflevector(halves, halves, 0, 2, 4, 6);
      });
  }
}

// Works on four rows at a time, and up to eight columns, so that their sums stay in the host's registers.
template <unsigned Size>
void multiply_block(unsigned depth, const Four* a, const Four* b, Four* sums) {
  constexpr unsigned kAcross = Size / 4;
  constexpr unsigned kWidth = std::min(kAcross, 2U);
  for (unsigned row = 0; row < Size; row += 4) {
    for (unsigned column = 0; column < kAcross; column += kWidth) {
      Four tile[4 * kWidth];
      const auto each_sum = [&](auto action) {
#pragma GCC unroll 8
        for (unsigned index = 0; index < 4 * kWidth; ++index)
          action(tile[index], row + index / kWidth, column + index % kWidth);
      };
      each_sum([&](Four& sum, unsigned y, unsigned x) { sum = sums[y * kAcross + x]; });
      for (size_t k = 0; k < depth; ++k) {
        const auto* factors = reinterpret_cast<const double*>(a + k * kAcross);
        each_sum([&](Four& sum, unsigned y, unsigned x) {
          sum = _mm256_fmadd_pd(_mm256_set1_pd(factors[y]), b[k * kAcross + x], sum);
        });
      }
      each_sum([&](Four& sum, unsigned y, unsigned x) { sums[y * kAcross + x] = sum; });
    }
  }
}

void require_duplicates(const Wave& wave, const Operand& operand) {
  Octet differences{};
  for (unsigned reg = operand.reg; reg < operand.reg + operand.count; ++reg) {
    for (unsigned lane = 16; lane < wave.lanes(); lane += 8)
      differences |= octet(wave.row(0, reg), lane % 16) ^ octet(&wave.lane(reg, lane), 0);
  }
  if (mask_of_octet(differences == 0) != 0xff)
    reject("lanes 16 and up do not repeat the matrix in lanes 0 to 15");
}

// The whole wave takes part, whatever EXEC holds. Sums are kept in double precision.
void run_matrix(Wave& wave, const Instruction& instruction) {
  const MatrixLayout& layout = *instruction.matrix;
  if (layout.duplicated) {
    require_duplicates(wave, instruction.sources[0]);
    require_duplicates(wave, instruction.sources[1]);
  }
  Four a[256];
  Four b[256];
  Four sums[512];
  read_matrix(wave, instruction, 0, a);
  read_matrix(wave, instruction, 1, b);
  read_matrix(wave, instruction, 2, sums);
  const auto multiply =
      layout.size == 4 ? multiply_block<4> : (layout.size == 16 ? multiply_block<16> : multiply_block<32>);
  for (unsigned block = 0; block < layout.blocks; ++block) {
    const unsigned inputs = block * layout.depth * layout.size / 4;
    multiply(layout.depth, a + inputs, b + inputs, sums + block * layout.size * layout.size / 4);
  }
  write_matrix(wave, instruction, sums);
}

// Each function gives a lane and the element's index in it.
template <class Input, class Output>
void lay_out(MatrixLayout& layout, unsigned result_bits, unsigned result_shift, Input input, Output output) {
  const auto add = [&](size_t operand, std::pair<unsigned, unsigned> at, unsigned bits, unsigned shift = 0) {
    layout.places[operand].push_back({static_cast<u8>(at.first), static_cast<u16>(at.second * bits + shift)});
  };
  const unsigned input_bits = bits_of(layout.elements[0]);
  for (unsigned block = 0; block < layout.blocks; ++block) {
    for (unsigned index = 0; index < layout.size * layout.depth; index += 4) {
      add(0, input(block, index % layout.size, index / layout.size), input_bits);
      add(1, input(block, index % layout.size, index / layout.size), input_bits);
    }
    for (unsigned index = 0; index < layout.size * layout.size; index += 4) {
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
  const bool ocp = syntax.model().has(kOcpByteFloats);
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

MatrixWork matrix_work(const Instruction& instruction) {
  const MatrixLayout& layout = *instruction.matrix;
  const Element factor = layout.elements[0];
  return {layout.size * layout.size * layout.depth * layout.blocks,
          factor == Element::kXf32 ? 19 : bits_of(factor)};
}

bool bind_matrix(const Syntax& syntax, Instruction& instruction) {
  if (!syntax.has_any_part({"wmma", "mfma"}) || syntax.has_part("scale")) return false;
  auto layout = std::make_shared<MatrixLayout>();
  read_shape(syntax, *layout);
  if (syntax.has_part("mfma")) {
    lay_out_cdna(syntax, *layout);
    apply_broadcasts(syntax, *layout);
  } else {
    (syntax.model().has(kDuplicatedMatrices) ? lay_out_rdna3 : lay_out_rdna4)(syntax, *layout);
  }
  const unsigned half_rows = syntax.shape().vector_registers + kSpareRows;
  for (std::vector<Place>& places : layout->places) {
    for (Place& place : places) {
      place.byte =
          ((place.lane / kRow * half_rows + place.bit / 32) * kRow + place.lane % kRow) * sizeof(u32) +
          place.bit % 32 / 8;
    }
  }
  const Element result = layout->elements[2];
  const Type constant = result == Element::kF64 ? kDouble : (result == Element::kF16 ? kHalf : kFloat);
  instruction.run = guarded<run_matrix>;
  instruction.form = kPlain;
  instruction.category = kMatrix;
  instruction.clamp = syntax.has("clamp");
  instruction.destination = syntax.destination(0);
  for (size_t index = 0; index < 3; ++index) instruction.sources[index] = syntax.source(index + 1, constant);
  instruction.matrix = std::move(layout);
  return true;
}

}  // namespace transom::emulator
