#include <cmath>

#include "ptx-jit/lower/floats.h"

namespace transom::jit::lower {
namespace {

using TypeKind = ptx::Type::Kind;

// Between two types of the same size, and with no modifier, it is only a move. A double keeps a NaN's
// payload, and gives it to a single; bf16 is widened by a shift.
bool keeps_nan_bits(const Context& c) {
  const ptx::Type to = c.type(0), from = c.type(1);
  const bool rounds = c.has("rni") || c.has("rzi") || c.has("rmi") || c.has("rpi");
  if (to == from) return !rounds && !c.has("ftz") && !c.has("sat");
  return to == ptx::kF64 || (to == ptx::kF32 && from != ptx::kF16);
}

// The source of a conversion, in which .ftz applies to single precision alone.
Expr conversion_source(Context& c, size_t index = 1) {
  const ptx::Type from = c.type(1);
  Expr value = c.source(index, from);
  if (from.kind == TypeKind::kBfloat) return widen_bfloat(value);
  if (!keeps_nan_bits(c)) value = mark_nan_ignored(value);
  // Rounding to bf16 works on the bits, which the wave's mode does not flush.
  if (from == ptx::kF32 && c.type() == ptx::kBf16 && c.has("ftz")) return flush_now(value);
  // Despite its manual, NVIDIA's hardware does not flush on the way to f16.
  return from == ptx::kF32 && c.type() != ptx::kF16 ? flush_if_asked(c, value) : value;
}

Expr round_to_integral(const Expr& value, Rounding rounding) {
  constexpr intrinsic::ID kIds[] = {intrinsic::roundeven, intrinsic::ceil, intrinsic::floor,
                                    intrinsic::trunc};
  return value.apply(kIds[static_cast<int>(rounding)]);
}

bool rounds_subnormals_to_zero(Rounding rounding) {
  return rounding == Rounding::kNearest || rounding == Rounding::kZero;
}

void lower_integer_to_integer(Context& c) {
  const ptx::Type to = c.type(0);
  const Expr a = c.source(1, c.type(1));
  c.result((c.has("sat") ? clamp_to(a, to.bits(), to.is_signed()) : a)
               .resize(to.bits())
               .as_signed(to.is_signed()));
}

void lower_float_to_integer(Context& c) {
  const ptx::Type to = c.type(0);
  const Rounding rounding = c.operation().rounding;
  if (rounds_subnormals_to_zero(rounding) || c.type(1) == ptx::kF16) c.ignore_subnormals();
  Expr a = conversion_source(c);
  if (a.bits() == 16) a = a.to_float(32);
  if (rounding != Rounding::kZero) a = round_to_integral(a, rounding);
  const intrinsic::ID convert = to.is_signed() ? intrinsic::fptosi_sat : intrinsic::fptoui_sat;
  Expr value = c.call(convert, {a}, {c.builder().getIntNTy(std::max(to.bits(), 32U)), a.type()})
                   .as_signed(to.is_signed());
  value = clamp_to(value, to.bits(), to.is_signed()).resize(to.bits());
  if (a.bits() == 64 || to.bits() == 64)
    value = select(is_nan(a), value.like(1ULL << (to.bits() - 1)), value);
  c.result(value);
}

// Converts only as many leading bits as fit, which is exact. Also says whether any others were set.
std::pair<Expr, Expr> truncate_to_float(const Expr& integer, unsigned float_bits) {
  const unsigned precision = float_bits == 64 ? 53 : 24;
  const Expr magnitude = (integer.is_signed() ? absolute(integer) : integer).as_unsigned();
  const Expr dropped = magnitude & (magnitude.like(-1) >> precision >> leading_zeros(magnitude | 1));
  const Expr truncated = (magnitude - dropped).to_float(float_bits);
  return {integer.is_signed() ? select(integer < 0, -truncated, truncated) : truncated, dropped != 0};
}

Expr integer_to_float(Context& c, const Expr& a, ptx::Type to, Rounding rounding) {
  if (to.bits() == 16) {
    // Whatever single precision cannot hold overflows f16, but bf16 needs it rounded to odd.
    if (a.bits() <= 16 || to == ptx::kF16) return narrow_float(c, a.to_float(32), to, rounding);
    const auto [truncated, is_inexact] = truncate_to_float(a, 32);
    return narrow_float(c, (truncated.as_bits() | is_inexact.resize(32)).as_float(), to, rounding);
  }
  if (rounding == Rounding::kNearest || a.bits() < to.bits()) return a.to_float(to.bits());
  const auto [truncated, is_inexact] = truncate_to_float(a, to.bits());
  return redirect_rounding(truncated.as_bits(), c.truth(false), is_inexact, rounding).as_float();
}

void lower_integer_to_float(Context& c) {
  c.ignore_subnormals();
  const Expr value = integer_to_float(c, c.source(1, c.type(1)), c.type(0), c.operation().rounding);
  c.result(c.has("sat") ? saturate(value) : value);
}

// .relu and .satfinite, on the bits of a result whose largest finite value is `largest`.
Expr clamp_bits(Context& c, const Expr& value, uint32_t largest, uint32_t infinity) {
  if (!c.has("relu") && !c.has("satfinite")) return value;
  const Expr bits = value.as_bits();
  const uint32_t all_but_sign = ~0U >> (33 - bits.bits());
  const Expr magnitude = bits & all_but_sign;
  Expr clamped = c.has("satfinite") ? minimum(magnitude, largest) | (bits & ~all_but_sign) : bits;
  if (c.has("relu")) clamped = maximum(clamped.as_signed(), 0);
  return select(magnitude <= infinity, clamped, all_but_sign).as_unsigned().as(value.type());
}

Expr convert_float(Context& c, size_t index, ptx::Type to) {
  const ptx::Type from = c.type(1);
  const Rounding rounding = c.operation().rounding;
  // No subnormal float is near any f16 but zero.
  if (from == ptx::kF16 || (to == ptx::kF16 && rounds_subnormals_to_zero(rounding))) c.ignore_subnormals();
  Expr value = conversion_source(c, index);
  if (c.has("rni") || c.has("rzi") || c.has("rmi") || c.has("rpi")) {
    if (rounds_subnormals_to_zero(rounding)) c.ignore_subnormals();
    value = round_to_integral(value, rounding);
  } else if (from == to && to == ptx::kF32 && c.has("ftz")) {
    value = value.apply(intrinsic::canonicalize);
  }
  if (to == ptx::kBf16) value = value.to_float(std::max(value.bits(), 32U));
  value = to.bits() < value.bits() ? narrow_float(c, value, to, from == to ? Rounding::kNearest : rounding)
                                   : value.to_float(to.bits());
  if (to == ptx::kF32 && c.has("ftz"))
    value = from == ptx::kBf16 ? flush_now(value) : flush_if_asked(c, value);
  if (c.has("sat")) return saturate(value);
  return to == ptx::kBf16 ? clamp_bits(c, value, 0x7f7f, 0x7f80) : clamp_bits(c, value, 0x7bff, 0x7c00);
}

void lower_float_to_float(Context& c) {
  const Expr value = convert_float(c, 1, c.type());
  c.result(keeps_nan_bits(c) ? value : mark_nan_result(value));
}

void lower_pair_to_halves(Context& c) {
  c.result(mark_nan_result(
      make_vector({convert_float(c, 2, c.type().element()), convert_float(c, 1, c.type().element())})));
}

void lower_to_tf32(Context& c) {
  const Expr bits = mark_nan_ignored(c.source(1, ptx::kF32)).as_bits();
  const Expr increment = c.has("rna") ? c.u32(0x1000) : c.has("rn") ? (bits >> 13 & 1) + 0xfff : c.u32(0);
  const Expr rounded = select((bits & 0x7fffffff) <= 0x7f800000, (bits + increment) & ~0x1fffU, 0x7fffffff);
  c.result(clamp_bits(c, rounded, 0x7f7fe000, 0x7f800000) & ~0x1fffU);
}

Expr single_to_fp8(Context& c, const Expr& single) {
  const bool is_e4m3 = c.type().kind == TypeKind::kE4m3;
  const int fraction_bits = is_e4m3 ? 3 : 2;
  const int bias = is_e4m3 ? 7 : 15;
  const int dropped = 23 - fraction_bits;
  const Expr magnitude = minimum(absolute(single), is_e4m3 ? 448 : 57344);
  const Expr bits = magnitude.as_bits();
  const Expr normal = ((bits + ((1 << (dropped - 1)) - 1) + (bits >> dropped & 1)) >> dropped) -
                      ((127 - bias) << fraction_bits);
  // Adding a number whose last place is the least subnormal rounds to a count of those.
  const Expr anchor = single.like(std::ldexp(1.0, 24 - bias - fraction_bits));
  const Expr subnormal = (magnitude + anchor).as_bits() - anchor.as_bits();
  const Expr code = select(magnitude < std::ldexp(1.0, 1 - bias), subnormal, normal);
  const Expr is_negative = single.as_bits().as_signed() < 0;
  const Expr with_sign = select(is_negative, c.has("relu") ? code.like(0) : code | 0x80, code);
  return select(is_nan(single), code.like(0x7f), with_sign).resize(8);
}

void lower_to_fp8(Context& c) {
  c.ignore_subnormals();
  const Expr pair = c.type(1) == ptx::kF32 ? make_vector({conversion_source(c, 2), conversion_source(c, 1)})
                                           : conversion_source(c).to_float(32);
  c.result(for_each_lane({pair}, [&](llvm::ArrayRef<Expr> lane) { return single_to_fp8(c, lane[0]); }));
}

// e5m2 is the upper byte of an f16, and e4m3 differs from a shifted one only in its bias and its NaN.
void lower_from_fp8(Context& c) {
  const Expr code = c.source(1, c.type(1)).resize(16);
  Expr bits = code << 8;
  if (c.type(1).kind == TypeKind::kE4m3) {
    const Expr magnitude = (((code & 0x7f) << 7).as_float() * 256).as_bits();
    bits = select((code & 0x7f) != 0x7f, magnitude | (bits & 0x8000), 0x7fff);
  }
  c.result(clamp_bits(c, select((bits & 0x7fff) <= 0x7c00, bits, 0x7fff), 0x7bff, 0x7c00));
}

void lower_pack(Context& c) {
  const ptx::Type to = c.type();
  const auto packed = [&](size_t index) {
    return clamp_to(c.source(index, ptx::kS32), to.bits(), to.is_signed()).as_unsigned().field(0, to.bits());
  };
  const Expr both = packed(1) << to.bits() | packed(2);
  c.result(to.bits() == 16 ? both : both | c.source(3, ptx::kU32) << 2 * to.bits());
}

constexpr Form kConversionForms[] = {
    {"cvt {sat} $byte|$int $byte|$int", "d, a", lower_integer_to_integer},
    {"cvt $irnd {ftz} {sat} $byte|$int f32", "d, a", lower_float_to_integer},
    {"cvt $irnd {sat} $byte|$int f16|bf16|f64", "d, a", lower_float_to_integer},
    {"cvt $rnd {ftz} {sat} f32 $byte|$int", "d, a", lower_integer_to_float},
    {"cvt $rnd {sat} f16|f64 $byte|$int", "d, a", lower_integer_to_float},
    {"cvt $rnd bf16 $byte|$int", "d, a", lower_integer_to_float},
    {"cvt {$irnd} {sat} f16 f16", "d, a", lower_float_to_float},
    {"cvt {$irnd} bf16 bf16", "d, a", lower_float_to_float},
    {"cvt {$irnd} {ftz} {sat} f32 f32", "d, a", lower_float_to_float},
    {"cvt {$irnd} {sat} f64 f64", "d, a", lower_float_to_float},
    {"cvt {ftz} {sat} f32 f16", "d, a", lower_float_to_float},
    {"cvt {$rnd} {ftz} {sat} f32 bf16", "d, a", lower_float_to_float},
    {"cvt {ftz} {sat} f64 f32", "d, a", lower_float_to_float},
    {"cvt {sat} f64 f16", "d, a", lower_float_to_float},
    {"cvt {$rnd} {sat} f64 bf16", "d, a", lower_float_to_float},
    {"cvt $rnd {ftz} {sat} f32 f64", "d, a", lower_float_to_float},
    {"cvt $rnd {ftz} {sat} f16 f32", "d, a", lower_float_to_float},
    {"cvt $rnd {sat} f16 f64", "d, a", lower_float_to_float},
    {"cvt $rnd {ftz} bf16 f32", "d, a", lower_float_to_float},
    {"cvt $rnd bf16 f64", "d, a", lower_float_to_float},
    {"cvt {$rnd} f16 bf16", "d, a", lower_float_to_float},
    {"cvt {$rnd} bf16 f16", "d, a", lower_float_to_float},
    {"cvt rn|rz {relu} {satfinite} f16|bf16 f32", "d, a", lower_float_to_float},
    {"cvt rn|rz {relu} {satfinite} f16x2|bf16x2 f32", "d, a, b", lower_pair_to_halves},
    {"cvt rna {satfinite} tf32 f32", "d, a", lower_to_tf32},
    {"cvt rn|rz {relu} {satfinite} tf32 f32", "d, a", lower_to_tf32},
    {"cvt rn satfinite {relu} $fp8 f32", "d, a, b", lower_to_fp8},
    {"cvt rn satfinite {relu} $fp8 f16x2", "d, a", lower_to_fp8},
    {"cvt rn {relu} f16x2 $fp8", "d, a", lower_from_fp8},
    {"cvt pack sat u16|s16 s32", "d, a, b", lower_pack},
    {"cvt pack sat u2|s2|u4|s4|$byte s32 b32", "d, a, b, c", lower_pack},
};

}  // namespace

Forms conversion_forms() { return kConversionForms; }

}  // namespace transom::jit::lower
