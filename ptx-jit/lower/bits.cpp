#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {
namespace {

// PTX's shifts, whose 32-bit count may exceed the width.
Expr shift_left(const Expr& a, const Expr& count) {
  return select(count < a.bits(), a << count.resize(a.bits()), 0);
}

Expr shift_right(const Expr& a, const Expr& count) {
  const Expr shifted = a >> count.resize(a.bits());
  return select(count < a.bits(), shifted, a.is_signed() ? a >> (a.bits() - 1) : a.like(0));
}

Expr low_mask(const Expr& like, const Expr& count) { return ~shift_left(like.like(-1), count); }

void lower_logic(Context& c) {
  const Expr a = c.source(1);
  const Expr b = c.source(2);
  c.result(c.is("and") ? a & b : c.is("or") ? a | b : a ^ b);
}

void lower_not(Context& c) { c.result(~c.source(1)); }
void lower_logical_not(Context& c) { c.result((c.source(1) == 0).resize(c.type().bits())); }

// The function of `inputs` whose truth table is `table`, with the first input as the highest bit of a row.
Expr from_truth_table(llvm::ArrayRef<Expr> inputs, unsigned table, const Expr& zero) {
  if (inputs.empty()) return zero.like(table != 0 ? -1 : 0);
  const unsigned half = 1U << (inputs.size() - 1);
  const unsigned all = (1U << half) - 1;
  const unsigned if_clear = table & all;
  const unsigned if_set = table >> half & all;
  const auto rest = [&](unsigned part) { return from_truth_table(inputs.drop_front(), part, zero); };
  const Expr& first = inputs[0];
  if (if_clear == if_set) return rest(if_clear);
  if (if_clear == 0) return first & rest(if_set);
  if (if_set == 0) return ~first & rest(if_clear);
  if (if_set == all) return first | rest(if_clear);
  if (if_clear == all) return ~first | rest(if_set);
  if ((if_clear ^ if_set) == all) return first ^ rest(if_clear);
  return (first & rest(if_set)) | (~first & rest(if_clear));
}

void lower_lop3(Context& c) {
  const Expr value =
      from_truth_table({c.source(1), c.source(2), c.source(3)}, c.immediate(4) & 0xff, c.u32(0));
  if (c.operand_count() == 5) return c.result(value);
  const Expr other = c.source(5, ptx::kPred);
  c.result_pair(value, c.has("and") ? (value != 0) & other : (value != 0) | other);
}

void lower_shift(Context& c) {
  const Expr count = c.source(2, ptx::kU32);
  c.result(c.is("shl") ? shift_left(c.source(1), count) : shift_right(c.source(1), count));
}

void lower_funnel_shift(Context& c) {
  const Expr low = c.source(1);
  const Expr high = c.source(2);
  const Expr count = c.source(3);
  const Expr wrapped = high.apply(c.has("l") ? intrinsic::fshl : intrinsic::fshr, {low, count});
  c.result(c.has("wrap") ? wrapped : select(count < 32, wrapped, c.has("l") ? low : high));
}

void lower_population_count(Context& c) { c.result(c.source(1).apply(intrinsic::ctpop).resize(32)); }
void lower_leading_zeros(Context& c) { c.result(leading_zeros(c.source(1)).resize(32)); }
void lower_reverse(Context& c) { c.result(c.source(1).apply(intrinsic::bitreverse)); }

void lower_find_highest(Context& c) {
  Expr a = c.source(1);
  if (a.is_signed()) a = a ^ (a >> (a.bits() - 1));
  const Expr zeros = leading_zeros(a).resize(32);
  c.result(c.has("shiftamt") ? select(a != 0, zeros, -1) : c.u32(a.bits() - 1) - zeros);
}

// Searching downwards is searching upwards in the reversed mask. The search itself is by halves.
void lower_find_nth(Context& c) {
  const Expr mask = c.source(1);
  const Expr base = c.source(2) & 31;
  const Expr offset = c.source(3, ptx::kS32);
  const Expr downwards = offset < 0;
  const Expr start = select(downwards, base ^ 31, base);
  const Expr window = select(offset == 0, c.u32(1), -1) << start;
  const Expr candidates = select(downwards, mask.apply(intrinsic::bitreverse), mask) & window;
  const Expr wanted = maximum(absolute(offset).as_unsigned(), 1);
  Expr position = c.u32(0);
  for (unsigned step = 16; step != 0; step /= 2) {
    const Expr below = (candidates & ~(c.u32(~0U) << (position + step))).apply(intrinsic::ctpop);
    position = select(below < wanted, position + step, position);
  }
  c.result(
      select(candidates.apply(intrinsic::ctpop) >= wanted, select(downwards, position ^ 31, position), -1));
}

// The low `count` bits, extended by the signedness.
Expr low_bits(const Expr& a, const Expr& count) {
  if (!a.is_signed()) return a & low_mask(a, count);
  const Expr spare = (count.like(a.bits()) - select(count < a.bits(), count, a.bits())).resize(a.bits());
  return select(count != 0, a << spare >> spare, 0);
}

// Despite its manual, NVIDIA's hardware reads all of a position or a length in the 64-bit forms.
Expr field_bound(Context& c, size_t index) {
  const Expr bound = c.source(index, ptx::kU32);
  return c.type().bits() == 64 ? bound : bound & 0xff;
}

void lower_extract(Context& c) {
  c.result(low_bits(shift_right(c.source(1), field_bound(c, 2)), field_bound(c, 3)));
}

void lower_insert(Context& c) {
  const Expr field = c.source(1);
  const Expr position = field_bound(c, 3);
  const Expr mask = shift_left(low_mask(field, field_bound(c, 4)), position);
  c.result((shift_left(field, position) & mask) | (c.source(2) & ~mask));
}

Expr bit_count(Context& c, size_t index) {
  const Expr count = c.source(index, ptx::kU32);
  return c.has("wrap") ? count & 31 : count;
}

void lower_extend(Context& c) { c.result(low_bits(c.source(1), bit_count(c, 2))); }
void lower_mask(Context& c) { c.result(shift_left(low_mask(c.u32(0), bit_count(c, 2)), bit_count(c, 1))); }

Expr permute_selector(Context& c) {
  // Four selectors each, the first in the low bits.
  constexpr std::pair<std::string_view, uint64_t> kModes[] = {
      {"f4e", 0x6543'5432'4321'3210}, {"b4e", 0x0123'7012'6701'5670}, {"rc8", 0x3333'2222'1111'0000},
      {"ecl", 0x3333'3222'3211'3210}, {"ecr", 0x3210'2210'1110'0000}, {"rc16", 0x3232'1010'3232'1010}};
  for (const auto& [mode, selectors] : kModes) {
    if (c.has(mode)) return (c.u64(selectors) >> ((c.source(3) & 3) * 16).resize(64)).resize(32) & 0x7777;
  }
  return c.source(3) & 0xffff;
}

void lower_permute(Context& c) {
  Expr selector = permute_selector(c);
  selector = (selector | selector << 8) & 0x00ff00ff;
  selector = selector | selector << 4;
  const Expr bytes = c.call(intrinsic::amdgcn_perm, {c.source(2), c.source(1), selector & 0x07070707});
  const Expr wants_sign = (selector >> 3 & 0x01010101) * 0xff;
  if (wants_sign.known() == 0) return c.result(bytes);
  c.result((bytes & ~wants_sign) | ((bytes >> 7 & 0x01010101) * 0xff & wants_sign));
}

constexpr Form kBitForms[] = {
    {"and pred|$bits", "d, a, b", lower_logic},
    {"or pred|$bits", "d, a, b", lower_logic},
    {"xor pred|$bits", "d, a, b", lower_logic},
    {"not pred|$bits", "d, a", lower_not},
    {"cnot $bits", "d, a", lower_logical_not},
    {"lop3 b32", "d, a, b, c, n", lower_lop3},
    {"lop3 and|or b32", "d|p, a, b, c, n, q", lower_lop3},
    {"shl $bits", "d, a, b", lower_shift},
    {"shr $bits|$int", "d, a, b", lower_shift},
    {"shf l|r clamp|wrap b32", "d, a, b, c", lower_funnel_shift},
    {"popc b32|b64", "d, a", lower_population_count},
    {"clz b32|b64", "d, a", lower_leading_zeros},
    {"brev b32|b64", "d, a", lower_reverse},
    {"bfind {shiftamt} $words", "d, a", lower_find_highest},
    {"fns b32", "d, mask, base, offset", lower_find_nth},
    {"bfe $words", "d, a, b, c", lower_extract},
    {"bfi b32|b64", "f, a, b, c, d", lower_insert},
    {"szext clamp|wrap $word", "d, a, b", lower_extend},
    {"bmsk clamp|wrap b32", "d, a, b", lower_mask},
    {"prmt b32 {f4e|b4e|rc8|ecl|ecr|rc16}", "d, a, b, c", lower_permute},
};

}  // namespace

Forms bit_forms() { return kBitForms; }

}  // namespace transom::jit::lower
