#include "ptx-jit/matrices/units.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/Module.h>

#include "ptx-jit/matrices/fp8.h"

namespace transom::jit::matrices {

// The first 16 lanes have a line each. Further groups of 16 have further parts of the same lines, in an order
// that does not matter, as both factors share it. On gfx11 they repeat the first.
struct Unit {
  MatrixUnit first;  // The first and the last kind of unit that has it.
  MatrixUnit last;
  Elements elements;
  llvm::Intrinsic::ID instruction;
  unsigned words;  // Of a factor, in each lane.
  unsigned group_bits;
  // The bit of a line of PTX's second factor that each bit of the lane's number holds. These are chosen so
  // that the registers of the sums go by the lowest bit of the column first, and by the highest last.
  std::array<Bit, 4> columns;
  llvm::Intrinsic::ID deep_instruction = llvm::Intrinsic::not_intrinsic;  // Takes twice the words.
};

namespace {

using enum Elements;
using enum MatrixUnit;
namespace intrinsic = llvm::Intrinsic;

constexpr std::array kRdna3Columns{kLine2, kLine0, kLine1, kLine3};
constexpr std::array kRdna4Columns{kLine0, kLine1, kLine3, kLine2};
constexpr std::array kCdnaColumns{kLine0, kLine3, kLine1, kLine2};
constexpr std::array kCdnaDoubleColumns{kLine1, kLine2, kLine0, kLine3};

// clang-format off
constexpr Unit kUnits[] = {
    {kRdna3, kRdna3, kF16,            intrinsic::amdgcn_wmma_f32_16x16x16_f16,    8, 0, kRdna3Columns},
    {kRdna3, kRdna3, kF16WithF16Sums, intrinsic::amdgcn_wmma_f16_16x16x16_f16,    8, 0, kRdna3Columns},
    {kRdna3, kRdna3, kBf16,           intrinsic::amdgcn_wmma_f32_16x16x16_bf16,   8, 0, kRdna3Columns},
    {kRdna3, kRdna3, kBytes,          intrinsic::amdgcn_wmma_i32_16x16x16_iu8,    4, 0, kRdna3Columns},
    {kRdna4, kRdna4, kF16,            intrinsic::amdgcn_wmma_f32_16x16x16_f16,    4, 1, kRdna4Columns},
    {kRdna4, kRdna4, kF16WithF16Sums, intrinsic::amdgcn_wmma_f16_16x16x16_f16,    4, 1, kRdna4Columns},
    {kRdna4, kRdna4, kBf16,           intrinsic::amdgcn_wmma_f32_16x16x16_bf16,   4, 1, kRdna4Columns},
    {kRdna4, kRdna4, kBytes,          intrinsic::amdgcn_wmma_i32_16x16x16_iu8,    2, 1, kRdna4Columns},
    {kCdna2, kCdna3, kF16,            intrinsic::amdgcn_mfma_f32_16x16x16f16,     2, 2, kCdnaColumns},
    {kCdna2, kCdna4, kF16WithF16Sums, intrinsic::amdgcn_mfma_f32_16x16x16f16,     2, 2, kCdnaColumns},
    {kCdna2, kCdna3, kBf16,           intrinsic::amdgcn_mfma_f32_16x16x16bf16_1k, 2, 2, kCdnaColumns},
    {kCdna2, kCdna4, kF64,            intrinsic::amdgcn_mfma_f64_16x16x4f64,      1, 2, kCdnaDoubleColumns},
    {kCdna2, kCdna4, kF32,            intrinsic::amdgcn_mfma_f32_16x16x4f32,      1, 2, kCdnaColumns},
    {kRdna3, kRdna3, kFp8,            intrinsic::amdgcn_wmma_f32_16x16x16_f16,    4, 0, kRdna3Columns},
    {kRdna4, kRdna4, kFp8,            intrinsic::amdgcn_wmma_f32_16x16x16_fp8_fp8, 2, 1, kRdna4Columns},
    {kCdna2, kCdna2, kFp8,            intrinsic::amdgcn_mfma_f32_16x16x16f16,     1, 2, kCdnaColumns},
    {kCdna3, kCdna3, kFp8,            intrinsic::amdgcn_mfma_f32_16x16x32_fp8_fp8, 2, 2, kCdnaColumns},
    {kCdna4, kCdna4, kFp8,            intrinsic::amdgcn_mfma_f32_16x16x32_fp8_fp8, 2, 2, kCdnaColumns},
    {kCdna2, kCdna2, kBytes,          intrinsic::amdgcn_mfma_i32_16x16x16i8,      1, 2, kCdnaColumns},
    {kCdna2, kCdna2, kTf32,           intrinsic::amdgcn_mfma_f32_16x16x4f32,      1, 2, kCdnaColumns},
    {kCdna3, kCdna3, kBytes,          intrinsic::amdgcn_mfma_i32_16x16x32_i8,     2, 2, kCdnaColumns},
    {kCdna3, kCdna3, kTf32,           intrinsic::amdgcn_mfma_f32_16x16x8_xf32,    2, 2, kCdnaColumns},
    {kCdna4, kCdna4, kTf32,           intrinsic::amdgcn_mfma_f32_16x16x4f32,      1, 2, kCdnaColumns},
    {kCdna4, kCdna4, kF16,            intrinsic::amdgcn_mfma_f32_16x16x16f16,     2, 2, kCdnaColumns,
                                      intrinsic::amdgcn_mfma_f32_16x16x32_f16},
    {kCdna4, kCdna4, kBf16,           intrinsic::amdgcn_mfma_f32_16x16x16bf16_1k, 2, 2, kCdnaColumns,
                                      intrinsic::amdgcn_mfma_f32_16x16x32_bf16},
    {kCdna4, kCdna4, kBytes,          intrinsic::amdgcn_mfma_i32_16x16x32_i8,     2, 2, kCdnaColumns,
                                      intrinsic::amdgcn_mfma_i32_16x16x64_i8},
};
// clang-format on

bool is_mfma(const Unit& unit) { return unit.group_bits == 2; }
bool has_half_sums(const Unit& unit) { return unit.elements == kF16WithF16Sums; }
// gfx11 keeps a half in each register.
bool spreads_halves(const Unit& unit) { return has_half_sums(unit) && unit.group_bits == 0; }

llvm::Type* sums_type(llvm::IRBuilderBase& builder, const Unit& unit) {
  llvm::Type* element = unit.elements == kBytes ? builder.getInt32Ty()
                        : unit.elements == kF64 ? builder.getDoubleTy()
                        : has_half_sums(unit)   ? builder.getHalfTy()
                                                : builder.getFloatTy();
  return llvm::FixedVectorType::get(element, is_mfma(unit) ? 4 : spreads_halves(unit) ? 16 : 8);
}

unsigned bits_of_word(const Unit& unit) { return unit.elements == kF64 ? 64 : 32; }

llvm::Type* word_type(llvm::IRBuilderBase& builder, const Unit& unit) {
  return builder.getIntNTy(bits_of_word(unit));
}

Expr hold_sums(const Unit& unit, llvm::ArrayRef<Expr> words) {
  llvm::IRBuilderBase& builder = words[0].builder();
  llvm::Type* type = sums_type(builder, unit);
  Exprs elements;
  for (const Expr& word : words) {
    if (!has_half_sums(unit)) elements.push_back(word.as(type->getScalarType()));
    for (unsigned half = 0; has_half_sums(unit) && half < 2; ++half) {
      const Expr element = (word >> 16 * half).resize(16).as_float();
      elements.append(spreads_halves(unit) ? 2 : 1, element);
    }
  }
  elements.resize(llvm::cast<llvm::FixedVectorType>(type)->getNumElements(), elements[0].like(0));
  return make_vector(elements);
}

Expr word_of_sums(const Unit& unit, const Expr& sums, unsigned index) {
  if (!has_half_sums(unit)) return sums.lane(index).as(word_type(sums.builder(), unit));
  const unsigned step = spreads_halves(unit) ? 2 : 1;
  const Expr halves = make_vector({sums.lane(2 * index * step), sums.lane((2 * index + 1) * step)});
  return halves.as(sums.builder().getInt32Ty());
}

Expr call_wmma(const Unit& unit, const ProductKind& kind, const Expr& left, const Expr& right,
               const Expr& sums) {
  llvm::IRBuilderBase& builder = sums.builder();
  if (unit.elements == kBytes) {
    return sums.with(builder.CreateIntrinsic(
        unit.instruction, {sums.type(), left.type()},
        {builder.getInt1(kind.right_is_signed), right.ir(), builder.getInt1(kind.left_is_signed), left.ir(),
         sums.ir(), builder.getFalse()}));
  }
  llvm::Type* type = llvm::FixedVectorType::get(
      unit.elements == kBf16 ? builder.getInt16Ty() : builder.getHalfTy(), 2 * unit.words);
  Words operands{right.as(type).ir(), left.as(type).ir(), sums.ir()};
  if (has_half_sums(unit)) operands.push_back(builder.getFalse());
  return sums.with(builder.CreateIntrinsic(unit.instruction, {sums.type(), type}, operands));
}

// MFMA's bytes are signed, so an unsigned factor becomes a sum of signed ones. If both are unsigned, each can
// be negated, which takes one term fewer: -u = (127 - u) - 127, and otherwise u = (u - 128) + 64 + 64.
Exprs mfma_terms(const Unit& unit, const Expr& factor, bool is_signed, bool other_is_signed) {
  if (unit.elements == kTf32) return {factor & 0xffffe000};
  if (unit.elements != kBytes || is_signed) return {factor};
  if (!other_is_signed) return {factor ^ 0x7f7f7f7f, factor.like(0x81818181)};
  return {factor ^ 0x80808080, factor.like(0x40404040), factor.like(0x40404040)};
}

Expr call_mfma(const Unit& unit, const ProductKind& kind, const Expr& left, const Expr& right,
               const Expr& initial) {
  Expr sums = initial;
  llvm::IRBuilderBase& builder = sums.builder();
  const intrinsic::ID instruction = kind.parts == 2 ? unit.deep_instruction : unit.instruction;
  llvm::Type* type = intrinsic::getType(builder.getContext(), instruction)->getParamType(0);
  llvm::Value* none = builder.getInt32(0);
  for (const Expr& first : mfma_terms(unit, right, kind.right_is_signed, kind.left_is_signed)) {
    for (const Expr& second : mfma_terms(unit, left, kind.left_is_signed, kind.right_is_signed)) {
      sums = sums.with(builder.CreateIntrinsic(
          instruction, {}, {first.as(type).ir(), second.as(type).ir(), sums.ir(), none, none, none}));
    }
  }
  return sums;
}

// The words for one instruction, with zeros beyond the end of the lines.
Expr slice_of(const Expr& factor, unsigned first, unsigned count) {
  Exprs words;
  for (unsigned index = first; index < first + count; ++index) {
    words.push_back(index < factor.lanes() ? factor.lane(index) : words[0].like(0));
  }
  return make_vector(words);
}

// Bytes of FP8, on the instructions for them if the unit has any that can hold every value.
Expr multiply_fp8(const Unit& unit, const ProductKind& kind, const Expr& left, const Expr& right,
                  const Expr& initial) {
  constexpr intrinsic::ID kWmma[] = {
      intrinsic::amdgcn_wmma_f32_16x16x16_fp8_fp8, intrinsic::amdgcn_wmma_f32_16x16x16_fp8_bf8,
      intrinsic::amdgcn_wmma_f32_16x16x16_bf8_fp8, intrinsic::amdgcn_wmma_f32_16x16x16_bf8_bf8};
  constexpr intrinsic::ID kMfma[] = {
      intrinsic::amdgcn_mfma_f32_16x16x32_fp8_fp8, intrinsic::amdgcn_mfma_f32_16x16x32_fp8_bf8,
      intrinsic::amdgcn_mfma_f32_16x16x32_bf8_fp8, intrinsic::amdgcn_mfma_f32_16x16x32_bf8_bf8};
  const unsigned formats = 2 * kind.right_is_signed + kind.left_is_signed;
  if (unit.first == kRdna4) {
    return initial.with(initial.builder().CreateIntrinsic(kWmma[formats], {initial.type(), left.type()},
                                                          {right.ir(), left.ir(), initial.ir()}));
  }
  Unit chosen = unit;
  chosen.instruction = kMfma[formats];
  if (unit.first == kCdna4) return call_mfma(chosen, kind, left, right, initial);
  if (unit.first == kCdna3 && formats == 0)
    return fused_multiply_add(call_mfma(chosen, kind, halved_fnuz(left), halved_fnuz(right), initial.like(0)),
                              4.0, initial);

  const Unit& halves = *llvm::find_if(kUnits, [&](const Unit& each) {
    return each.elements == kF16 && each.first <= unit.first && unit.first <= each.last;
  });
  const Expr rows = fp8_as_halves(left, kind.left_is_signed),
             columns = fp8_as_halves(right, kind.right_is_signed);
  Expr sums = initial;
  for (unsigned first = 0; first < rows.lanes(); first += halves.words) {
    sums = (is_mfma(unit) ? call_mfma : call_wmma)(halves, kind, slice_of(rows, first, halves.words),
                                                   slice_of(columns, first, halves.words), sums);
  }
  return sums;
}

// The order along k does not matter, as long as both factors have the same.
Expr join_parts(const Wave& wave, llvm::ArrayRef<Held> parts, size_t warp) {
  if (parts.size() == 1) return {wave.builder(), parts[0][warp]};
  return {wave.builder(), llvm::concatenateVectors(wave.builder(), {parts[0][warp], parts[1][warp]})};
}

}  // namespace

const Unit* find_unit(const Gpu& gpu, Elements elements) {
  const Unit* found = llvm::find_if(kUnits, [&](const Unit& unit) {
    return unit.elements == elements && unit.first <= gpu.matrix_unit && gpu.matrix_unit <= unit.last;
  });
  return found != std::end(kUnits) ? found : nullptr;
}

bool takes_two_parts(const Gpu& gpu, const ProductKind& kind) {
  const Unit& unit = *find_unit(gpu, kind.elements);
  return unit.deep_instruction != intrinsic::not_intrinsic && !kind.saturates &&
         4U * kind.steps >> unit.group_bits == unit.words;
}

bool takes_half_rows(const Gpu& gpu, const ProductKind& kind) {
  const Unit& unit = *find_unit(gpu, kind.elements);
  return is_mfma(unit) && kind.steps == 2 && bits_of_word(unit) == 32 && !has_half_sums(unit) &&
         !kind.saturates;
}

OperandForm::OperandForm(const Unit& unit, const ProductKind& kind, Part part)
    : unit(&unit),
      part(part),
      blocks(part == Part::kRight ? kind.column_blocks : kind.row_blocks),
      steps(part == Part::kSums ? kind.column_blocks : kind.steps) {}

unsigned OperandForm::word_bits() const { return bits_of_word(*unit); }

Layout OperandForm::in_ptx(const Wave& wave) const {
  Layout layout = fragment_layout(wave, {});
  Bits& registers = layout.registers;
  if (part == Part::kSums) {
    layout.lanes[0] = kWord1;
    layout.lanes[1] = kWord2;
    if (!has_half_sums(*unit)) registers.push_back(kWord0);
  }
  if (blocks == 2 && part != Part::kRight) registers.push_back(kLine3);
  if (steps >= 2) registers.push_back(part == Part::kSums ? kWord3 : kWord2);
  if (steps == 4) registers.push_back(kWord3);
  if (blocks == 2 && part == Part::kRight) registers.push_back(kLine3);
  return layout;
}

Layout OperandForm::in_hardware(const Wave& wave) const {
  Layout layout{{kLine0, kLine1, kLine2, kLine3}, {}};
  if (part == Part::kRight) layout.lanes.assign(unit->columns.begin(), unit->columns.end());
  if (part == Part::kSums) {
    if (!has_half_sums(*unit)) layout.registers.push_back(kWord0);
    (is_mfma(*unit) ? layout.lanes : layout.registers).push_back(kWord1);
    layout.lanes.push_back(kWord2);
    if (steps == 2) layout.registers.push_back(kWord3);
  } else {
    const unsigned index_bits = 2 + std::countr_zero(steps);
    for (unsigned bit = 0; bit < index_bits; ++bit) {
      (bit + unit->group_bits < index_bits ? layout.registers : layout.lanes).push_back(Bit(kWord0 + bit));
    }
    if (unit->group_bits == 0) layout.lanes.push_back(kRepeat);
  }
  if (wave.warps() == 2) layout.registers.push_back(kWarp);
  return layout;
}

Held OperandForm::hold(const Wave& wave, llvm::ArrayRef<Expr> words) const {
  const size_t count = words.size() / wave.warps();
  Held held;
  for (; !words.empty(); words = words.drop_front(count)) {
    const llvm::ArrayRef<Expr> own = words.take_front(count);
    held.push_back((part == Part::kSums ? hold_sums(*unit, own) : make_vector(own)).ir());
  }
  return held;
}

Held OperandForm::to_hardware(const Wave& wave, llvm::ArrayRef<Expr> words) const {
  Exprs bits;
  for (const Expr& word : words) bits.push_back(word.as(word_type(wave.builder(), *unit)));
  return hold(wave, change_layout(wave, bits, in_ptx(wave), in_hardware(wave)));
}

Exprs OperandForm::words_of(const Wave& wave, const Held& sums) const {
  const Layout layout = in_hardware(wave);
  Exprs words;
  for (llvm::Value* own : sums) {
    for (unsigned index = 0; index < (1U << layout.registers.size()) / sums.size(); ++index) {
      words.push_back(word_of_sums(*unit, {wave.builder(), own}, index));
    }
  }
  return words;
}

Exprs OperandForm::to_ptx(const Wave& wave, const Held& sums) const {
  return change_layout(wave, words_of(wave, sums), in_hardware(wave), in_ptx(wave));
}

llvm::Type* OperandForm::held_type(const Wave& wave) const {
  if (part == Part::kSums) return sums_type(wave.builder(), *unit);
  llvm::Type* word = word_type(wave.builder(), *unit);
  const unsigned count = 4 * steps >> unit->group_bits;
  return count == 1 ? word : llvm::FixedVectorType::get(word, count);
}

Held multiply(const Wave& wave, const Unit& unit, const ProductKind& kind, llvm::ArrayRef<Held> left,
              llvm::ArrayRef<Held> right, const Held& sums) {
  const unsigned words = unit.words * kind.parts;
  const auto instruction = unit.elements == kFp8 ? multiply_fp8 : is_mfma(unit) ? call_mfma : call_wmma;
  Held results;
  for (size_t warp = 0; warp < sums.size(); ++warp) {
    const Expr rows = join_parts(wave, left, warp);
    const Expr columns = join_parts(wave, right, warp);
    const Expr initial(wave.builder(), sums[warp]);
    // The products of bytes cannot overflow, so only their sum with C can saturate.
    // MFMA has no sums of halves, and one instruction can widen, add and narrow each afterwards.
    const bool adds_halves = has_half_sums(unit) && is_mfma(unit);
    Expr total = kind.saturates || adds_halves ? initial.like(0) : initial;
    if (adds_halves) total = total.to_float(32);
    for (unsigned first = 0; first < rows.lanes(); first += words) {
      total = instruction(unit, kind, slice_of(rows, first, words), slice_of(columns, first, words), total);
    }
    if (kind.saturates) total = total.apply(intrinsic::sadd_sat, {initial});
    if (adds_halves) total = (total + initial.to_float(32)).to_float(16);
    results.push_back(total.ir());
  }
  return results;
}

}  // namespace transom::jit::matrices
