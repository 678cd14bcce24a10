// The video instructions work on parts of 32-bit registers, with intermediate results wide enough to be
// exact.
#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {
namespace {

struct VideoPart {
  unsigned first = 0;
  unsigned bits = 32;
};

VideoPart scalar_part(Context& c, const ptx::Operand& operand) {
  const std::string_view selector = operand.selector;
  if (selector.empty()) return {};
  const unsigned bits = selector[0] == 'b' ? 8 : 16;
  const unsigned first = selector.size() == 2 ? (selector[1] - '0') * bits : 32;
  if ((selector[0] != 'b' && selector[0] != 'h') || first >= 32)
    c.invalid(operand, "has an unknown selector");
  return {first, bits};
}

// vset has no destination type, so the sources' types are always the last two.
ptx::Type video_source_type(Context& c, size_t index) {
  return c.type(c.operation().types.size() - 3 + index);
}
bool video_result_is_signed(Context& c) { return c.operation().types.size() == 3 && c.type().is_signed(); }

Expr scalar_source(Context& c, size_t index) {
  const VideoPart part = scalar_part(c, c.operand(index));
  if (c.operand(index).is_negated && !c.is("vmad")) c.invalid(c.operand(index), "cannot be negated");
  return c.read_unadorned(c.operand(index), video_source_type(c, index))
      .field(part.first, part.bits)
      .resize(64)
      .as_signed();
}

Expr video_comparison(Context& c, const Expr& a, const Expr& b) {
  return c.has("eq")   ? a == b
         : c.has("ne") ? a != b
         : c.has("lt") ? a < b
         : c.has("le") ? a <= b
         : c.has("gt") ? a > b
                       : a >= b;
}

Expr video_operation(Context& c, const Expr& a, const Expr& b) {
  const std::string_view name = c.operation().name;
  if (name.starts_with("vadd")) return a + b;
  if (name.starts_with("vsub")) return a - b;
  if (name.starts_with("vabsdiff")) return absolute(a - b);
  if (name.starts_with("vmin")) return minimum(a, b);
  if (name.starts_with("vmax")) return maximum(a, b);
  if (name.starts_with("vavrg")) return (a + b + (a + b >= 0).resize(a.bits())) >> 1;
  if (name.starts_with("vset")) return video_comparison(c, a, b).resize(a.bits()).as_signed();
  const Expr count = c.has("wrap") ? b & 31 : minimum(b, 32);
  // A left shift of 33 bits by 32 needs more than 64 to saturate correctly.
  return name == "vshr" ? a >> count : a.resize(128) << count.resize(128);
}

void lower_scalar_video(Context& c) {
  const bool is_signed = video_result_is_signed(c);
  const VideoPart target = scalar_part(c, c.operand(0));
  Expr value = video_operation(c, scalar_source(c, 1), scalar_source(c, 2));
  if (c.has("sat")) value = clamp_to(value, target.bits, is_signed);
  if (c.has("add") || c.has("min") || c.has("max")) {
    const Expr other = c.source(3, is_signed ? ptx::kS32 : ptx::kU32).resize(value.bits());
    value = c.has("add") ? value + other : c.has("min") ? minimum(value, other) : maximum(value, other);
  }
  value = value.resize(32);
  if (target.bits != 32) {
    const uint32_t mask = ((1U << target.bits) - 1) << target.first;
    value = (value << target.first & mask) | (c.source(3, ptx::kU32) & ~mask);
  }
  c.result(value);
}

void lower_video_multiply_add(Context& c) {
  const bool negates_product = c.operand(1).is_negated != c.operand(2).is_negated;
  const bool negates_addend = c.operand(3).is_negated;
  const bool is_signed = c.type(1).is_signed() || c.type(2).is_signed() || negates_product || negates_addend;
  const Expr term = scalar_source(c, 1).resize(128) * scalar_source(c, 2).resize(128);
  const Expr addend = c.read_unadorned(c.operand(3), is_signed ? ptx::kS32 : ptx::kU32).resize(128);
  Expr value = (negates_product ? -term : term) + (negates_addend ? -addend : addend) + c.has("po");
  value = value >> (c.has("shr7") ? 7 : c.has("shr15") ? 15 : 0);
  c.result((c.has("sat") ? clamp_to(value, 32, is_signed) : value).resize(32));
}

// The digits of a selector such as .h10 or .b7654, which go from the highest lane to the lowest.
std::string_view selector_digits(Context& c, size_t index, unsigned lanes, std::string_view if_absent) {
  const ptx::Operand& operand = c.operand(index);
  if (operand.selector.empty()) return if_absent;
  const std::string_view digits = operand.selector.substr(1);
  const unsigned limit = index == 0 ? lanes : 2 * lanes;
  if (operand.selector[0] != (lanes == 2 ? 'h' : 'b') || (index != 0 && digits.size() != lanes) ||
      llvm::any_of(digits, [&](char digit) { return static_cast<unsigned>(digit - '0') >= limit; })) {
    c.invalid(operand, "has an unknown selector");
  }
  return digits;
}

void lower_simd_video(Context& c) {
  const unsigned lanes = c.operation().name.back() - '0';
  const unsigned bits = 32 / lanes;
  const Expr words[] = {c.read_unadorned(c.operand(1), ptx::kU32), c.read_unadorned(c.operand(2), ptx::kU32)};
  const std::string_view in_order = lanes == 2 ? "10" : "3210";
  const auto element = [&](size_t index, unsigned lane) {
    const std::string_view digits = selector_digits(c, index, lanes,
                                                    index == 1   ? in_order
                                                    : lanes == 2 ? "32"
                                                                 : "7654");
    const unsigned chosen = digits[lanes - 1 - lane] - '0';
    return words[chosen / lanes]
        .as_signed(video_source_type(c, index).is_signed())
        .field(chosen % lanes * bits, bits)
        .as_signed();
  };
  const std::string_view written = selector_digits(c, 0, lanes, in_order);
  Expr result = c.source(3, ptx::kU32);
  for (unsigned lane = 0; lane < lanes; ++lane) {
    if (written.find(static_cast<char>('0' + lane)) == std::string_view::npos) continue;
    Expr value = video_operation(c, element(1, lane), element(2, lane));
    if (c.has("sat")) value = clamp_to(value, bits, video_result_is_signed(c));
    const uint32_t mask = ((1U << bits) - 1) << lane * bits;
    result = c.has("add") ? result + value : (result & ~mask) | (value << lane * bits & mask);
  }
  c.result(result);
}

constexpr Form kVideoForms[] = {
    {"vadd $word $word $word {sat} {add|min|max}", "d, a, b{, c}", lower_scalar_video},
    {"vsub $word $word $word {sat} {add|min|max}", "d, a, b{, c}", lower_scalar_video},
    {"vabsdiff $word $word $word {sat} {add|min|max}", "d, a, b{, c}", lower_scalar_video},
    {"vmin $word $word $word {sat} {add|min|max}", "d, a, b{, c}", lower_scalar_video},
    {"vmax $word $word $word {sat} {add|min|max}", "d, a, b{, c}", lower_scalar_video},
    {"vshl $word $word u32 {sat} clamp|wrap {add|min|max}", "d, a, b{, c}", lower_scalar_video},
    {"vshr $word $word u32 {sat} clamp|wrap {add|min|max}", "d, a, b{, c}", lower_scalar_video},
    {"vset $word $word $cmp {add|min|max}", "d, a, b{, c}", lower_scalar_video},
    {"vmad $word $word $word {po} {sat} {shr7|shr15}", "d, a, b, c", lower_video_multiply_add},
    {"vadd2 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vsub2 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vavrg2 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vabsdiff2 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vmin2 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vmax2 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vset2 $word $word $cmp {add}", "d, a, b, c", lower_simd_video},
    {"vadd4 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vsub4 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vavrg4 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vabsdiff4 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vmin4 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vmax4 $word $word $word {sat|add}", "d, a, b, c", lower_simd_video},
    {"vset4 $word $word $cmp {add}", "d, a, b, c", lower_simd_video},
};

}  // namespace

Forms video_forms() { return kVideoForms; }

}  // namespace transom::jit::lower
