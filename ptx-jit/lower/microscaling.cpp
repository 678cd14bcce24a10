#include "ptx-jit/lower/microscaling.h"

#include <cmath>

#include "ptx-jit/lower/floats.h"

namespace transom::jit::lower {
namespace {

struct TinyFormat {
  explicit TinyFormat(ptx::Type::Kind kind)
      : exponent_bits(kind == ptx::Type::Kind::kE3m2 ? 3 : 2),
        fraction_bits(kind == ptx::Type::Kind::kE2m1 ? 1 : 5 - exponent_bits) {}

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  int sign_bit() const { return 1 << (exponent_bits + fraction_bits); }

  int exponent_bits;
  int fraction_bits;
};

// Scaled so that the format's least exponent is a double's, the two have their subnormals in the same place,
// and rounding is a matter of the bits.
Expr narrow_to_tiny_float(Context& c, const Expr& single) {
  const TinyFormat format(c.type().kind);
  const Expr scaled = (absolute(single).to_float(64) * std::ldexp(1.0, format.bias() - 1023)).as_bits();
  const int dropped = 52 - format.fraction_bits;
  const Expr rounded = (scaled + ((1LL << (dropped - 1)) - 1) + (scaled >> dropped & 1)) >> dropped;
  // NaN too becomes the largest number, and has no sign.
  const Expr code = minimum(rounded, format.sign_bit() - 1).resize(32);
  const Expr is_negative = (single.as_bits().as_signed() < 0) & ~is_nan(single);
  return select(is_negative, c.has("relu") ? code.like(0) : code | format.sign_bit(), code);
}

// The scale 2^-127, whose code is zero, has the bits 0x400000 as a float.
Expr narrow_to_scale(Context& c, const Expr& single) {
  const Expr magnitude = single.as_bits() & 0x7fffffff;
  const bool rounds_up = c.operation().rounding == Rounding::kUp;
  const Expr code =
      rounds_up ? select(magnitude > 0x400000, (magnitude + 0x7fffff) >> 23, 0) : magnitude >> 23;
  return select(magnitude <= 0x7f800000, minimum(code, c.has("satfinite") ? 0xfe : 0xff), 0xff);
}

// Of two operands, the first goes to the upper half.
void lower_narrowing(Context& c) {
  c.ignore_subnormals();
  const Expr pair = c.type(1) == ptx::kF32 ? make_vector({c.source(2, ptx::kF32), c.source(1, ptx::kF32)})
                                           : float_source(c, 1, c.type(1)).to_float(32);
  const auto narrow = c.type().kind == ptx::Type::Kind::kUe8m0 ? narrow_to_scale : narrow_to_tiny_float;
  c.result(
      (narrow(c, pair.lane(1)) << c.type().element_bits | narrow(c, pair.lane(0))).resize(c.type().bits()));
}

void lower_widening(Context& c) {
  const ptx::Type from = c.type(1);
  const Expr codes = c.source(1, ptx::bits_type(from.bits()));
  const auto widen = [&](const Expr& code) {
    if (from.kind == ptx::Type::Kind::kUe8m0) return (widen_scale(code.resize(8)).as_bits() >> 16).resize(16);
    const Expr bits = widen_tiny_float(code, from.kind).as_bits();
    return c.has("relu") ? maximum(bits.as_signed(), 0) : bits;
  };
  c.result(make_vector({widen(codes), widen(codes >> from.element_bits)}));
}

constexpr Form kMicroscalingForms[] = {
    {"cvt rn satfinite {relu} $fp6_fp4 f32", "d, a, b", lower_narrowing},
    {"cvt rn {relu} f16x2 $fp6_fp4", "d, a", lower_widening},
    {"cvt rz|rp {satfinite} ue8m0x2 f32", "d, a, b", lower_narrowing},
    {"cvt rz|rp {satfinite} ue8m0x2 bf16x2", "d, a", lower_narrowing},
    {"cvt rn bf16x2 ue8m0x2", "d, a", lower_widening},
};

}  // namespace

// With its fields in an f16's places, it differs from one only in the bias.
Expr widen_tiny_float(const Expr& code, ptx::Type::Kind kind) {
  const TinyFormat format(kind);
  const Expr bits = code.as_unsigned().resize(16);
  const Expr magnitude = (bits & (format.sign_bit() - 1)) << (10 - format.fraction_bits);
  const Expr sign = (bits & format.sign_bit()) << (15 - format.exponent_bits - format.fraction_bits);
  return (sign | magnitude).as_float() * std::ldexp(1.0, 15 - format.bias());
}

Expr widen_scale(const Expr& code) {
  const Expr exponent = code.as_unsigned().resize(32);
  return select(exponent != 0xff, maximum(exponent << 23, 0x400000), 0x7fffffff).as_float();
}

Forms microscaling_forms() { return kMicroscalingForms; }

}  // namespace transom::jit::lower
