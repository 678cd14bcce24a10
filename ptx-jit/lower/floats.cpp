#include "ptx-jit/lower/floats.h"

namespace transom::jit::lower {

Expr flush_now(const Expr& value) {
  const Expr is_subnormal =
      value.apply(intrinsic::is_fpclass, {value.with(value.builder().getInt32(llvm::fcSubnormal))});
  return select(is_subnormal, value.like(0).apply(intrinsic::copysign, {value}), value);
}

Expr flush_if_asked(Context& c, const Expr& value) {
  if (!c.has("ftz") || value.bits() == 64) return value;
  if (value.bits() == 16) return flush_now(value);
  return for_each_lane({value}, [&](llvm::ArrayRef<Expr> lane) { return c.kernel().flushed(lane[0]); });
}

Expr float_source(Context& c, size_t index, ptx::Type type) {
  const Expr value = mark_nan_ignored(c.source(index, type));
  return flush_if_asked(c, type.kind == ptx::Type::Kind::kBfloat ? widen_bfloat(value) : value);
}

void float_result(Context& c, const Expr& value) {
  Expr result = flush_if_asked(c, value);
  if (c.has("sat")) result = saturate(result);
  if (c.has("relu")) result = rectify(result);
  c.result(c.type().kind == ptx::Type::Kind::kBfloat ? round_to_bfloat(result) : mark_nan_result(result));
}

Expr saturate(const Expr& value) { return minimum(maximum(value, 0), 1); }

Expr rectify(const Expr& value) {
  const Expr bits = value.as_bits().as_signed();
  return select(is_nan(value), canonical_nan(value), maximum(bits, 0).as_float());
}

Expr widen_bfloat(const Expr& bits) { return (bits.as_unsigned().resize(32) << 16).as_float(); }

Expr round_to_bfloat(const Expr& single) {
  const Expr bits = single.as_bits();
  const Expr rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return select((bits & 0x7fffffff) <= 0x7f800000, rounded, 0x7fff).resize(16);
}

Expr redirect_rounding(const Expr& bits, const Expr& is_above, const Expr& is_below, Rounding rounding) {
  const Expr towards_zero = bits - is_above.resize(bits.bits());
  if (rounding == Rounding::kZero) return towards_zero;
  const Expr is_negative = bits.as_signed() < 0;
  return select(rounding == Rounding::kDown ? is_negative : ~is_negative, bits + is_below.resize(bits.bits()),
                towards_zero);
}

Expr narrow_float(Context& c, const Expr& value, ptx::Type to, Rounding rounding) {
  const bool to_bfloat = to.kind == ptx::Type::Kind::kBfloat;
  if (rounding == Rounding::kNearest && (value.bits() == 32 || to == ptx::kF32)) {
    return to_bfloat ? round_to_bfloat(value) : value.to_float(to.bits());
  }
  c.kernel().keep_subnormals();
  if (value.bits() == 64 && to != ptx::kF32) {
    // Rounding to odd keeps all that a second rounding needs to know.
    const Expr truncated = narrow_float(c, value, ptx::kF32, Rounding::kZero);
    const Expr is_inexact = absolute(truncated.to_float(64)) < absolute(value);
    return narrow_float(c, (truncated.as_bits() | is_inexact.resize(32)).as_float(), to, rounding);
  }
  const Expr nearest = narrow_float(c, value, to, Rounding::kNearest);
  const Expr magnitude = absolute(to_bfloat ? widen_bfloat(nearest) : nearest.to_float(value.bits()));
  return redirect_rounding(nearest.as_bits(), magnitude > absolute(value), magnitude < absolute(value),
                           rounding)
      .as(nearest.type());
}

}  // namespace transom::jit::lower
