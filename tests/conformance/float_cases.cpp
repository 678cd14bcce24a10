// Floating-point instructions whose results PTX defines exactly.
#include <cmath>

#include "tests/conformance/cases.h"

namespace transom::conformance {

Expected float_result(const Point& x, Real value) {
  if (std::isnan(value)) {
    if (x.is("sat")) return 0;
    // No document gives the bits of tf32's canonical NaN, or says which payload a double keeps.
    const bool keeps_payload = x.is("cvt") && x.type.name == "f32" && (x.is("f64") || x.is("bf16"));
    const bool is_move = x.is("cvt") && x.form.words.size() == 3 && x.a.type->name == x.type.name;
    const bool is_open = x.type.bits == 64 || x.is("tf32") || keeps_payload || is_move;
    return is_open ? Expected::any_nan() : x.type.encode(value);
  }
  value = x.type.round(value, x.form.rounding);
  if (x.is("ftz") && (!x.is("cvt") || x.type.name == "f32")) value = x.type.flush(value);
  if (x.is("satfinite") && std::isinf(value)) value = std::copysign(x.type.largest_finite(), value);
  if (x.is("sat") && value > 1) value = 1;
  if ((x.is("sat") || x.is("relu")) && std::signbit(value)) {
    // PTX does not say whether clamping takes -0 to be negative.
    return value == 0 ? Expected::either(0, x.type.sign_bit()) : 0;
  }
  return x.type.encode(value);
}

namespace {

constexpr std::pair<std::string_view, Real (*)(Real, Real, Real)> kRoundedOperations[] = {
    {"add", [](Real a, Real b, Real) { return a + b; }},
    {"sub", [](Real a, Real b, Real) { return a - b; }},
    {"mul", [](Real a, Real b, Real) { return a * b; }},
    {"div", [](Real a, Real b, Real) { return a / b; }},
    {"rcp", [](Real a, Real, Real) { return 1 / a; }},
    {"sqrt", [](Real a, Real, Real) { return std::sqrt(a); }},
};

Real fused_sum(Real a, Real b, Real c) { return std::fma(a, b, c); }
// Much faster, and the same wherever the product is exact.
Real sum_of_short_product(Real a, Real b, Real c) { return a * b + c; }

Expected rounded_operation(const Point& x) {
  auto* operation = x.type.bits == 64 ? fused_sum : sum_of_short_product;
  for (const auto& [name, function] : kRoundedOperations) {
    if (name == x.form.words[0]) operation = function;
  }
  const auto operand = [&](const Value& value) { return value.type != nullptr ? x.flushed(value) : 0; };
  return float_result(
      x, compute_for_rounding(operation, operand(x.a), operand(x.b), operand(x.c), x.form.rounding));
}

// A tensor copy fills with this NaN.
Expected zero_out_of_bounds(const Point& x) {
  constexpr uint64_t kFill = 0x7ff7;
  return x.a.bits == kFill || x.b.bits == kFill ? Expected(0) : rounded_operation(x);
}

// Its constant addend has the number of an operand's code in AMD's encoding.
Expected with_small_addend(const Point& x) {
  return float_result(x, compute_for_rounding(sum_of_short_product, x.a.real(), 3, std::ldexp(0xb3, -24),
                                              Rounding::kNearest));
}

Expected positive_zero(const Point& /*x*/) { return 0; }

Expected scaled_difference(const Point& x) {
  const auto operation = [](Real a, Real b, Real) { return (a == 0 ? 0 : -a) * b; };
  return float_result(x, compute_for_rounding(operation, x.a.real(), x.b.real(), 0, Rounding::kNearest));
}

Expected sign_change(const Point& x) {
  const Real a = x.flushed(x.a);
  return float_result(x, x.is("abs") ? std::fabs(a) : -a);
}

Expected copied_sign(const Point& x) {
  return (x.a.bits & x.type.sign_bit()) | (x.b.bits & ~x.type.sign_bit());
}

Expected float_extreme(const Point& x) {
  Real a = x.flushed(x.a), b = x.flushed(x.b);
  if (x.is("NaN") && (std::isnan(a) || std::isnan(b))) return x.type.encode(NAN);
  if (x.is("abs")) a = std::fabs(a), b = std::fabs(b);
  const bool is_a_lower = a < b || (a == b && std::signbit(a));
  const Real chosen = std::isnan(b) || (!std::isnan(a) && is_a_lower == x.is("min")) ? a : b;
  const bool do_signs_differ = ((x.a.bits ^ x.b.bits) & x.type.sign_bit()) != 0;
  return float_result(x, x.is("xorsign") && do_signs_differ ? -chosen : chosen);
}

Expected float_class(const Point& x) {
  const Real a = x.a.real();
  const bool is_subnormal = std::isfinite(a) && x.a.type->flush(a) != a;
  if (x.is("finite")) return std::isfinite(a);
  if (x.is("infinite")) return std::isinf(a);
  if (x.is("subnormal")) return is_subnormal;
  if (x.is("normal")) return std::isfinite(a) && !is_subnormal;  // Zero counts as normal.
  return std::isnan(a) == x.is("notanumber");
}

constexpr Case kFloatCases[] = {
    {"(add|sub|mul)(|$round)((|.ftz)(|.sat).f32|.f64) d, a, b", "dab:0", rounded_operation},
    {"(add|sub|mul)(|.rn)((|.ftz)(|.sat).($half)|.($bfloat)) d, a, b", "dab:0", rounded_operation},
    {"(fma|mad)($round)((|.ftz)(|.sat).f32|.f64) d, a, b, c", "dabc:0", rounded_operation},
    {"fma.rn((|.ftz)(|.sat|.relu).($half)|(|.relu).($bfloat)) d, a, b, c", "dabc:0", rounded_operation},
    {"fma.rn.oob(|.relu).($half|$bfloat) d, a, b, c", "dabc:0", zero_out_of_bounds},
    {"fma.rn.oob.(f16x2|bf16x2) d, (t, b|a, t), c", "dabc:0", positive_zero, "mov.b32 t, 0x7ff77ff7;"},
    {"fma.rn.f16 d, a, k, m", "da:0", with_small_addend,
     ".reg .b16 k, m; mov.b16 k, 0x4200; mov.b16 m, 0xb3;"},
    {"div($round)(.f32|.ftz.f32|.f64) d, a, b", "dab:0", rounded_operation},
    {"(rcp|sqrt)($round)(.f32|.ftz.f32|.f64) d, a", "da:0", rounded_operation},
    {"(abs|neg)((|.ftz).(f32|$half)|.(f64|$bfloat)) d, a", "da:0", sign_change},
    // Subtracting a zero from +0 gives +0, so it is not a negation that the product could absorb.
    {"mul.rn.f32 d, t, b", "dab:0", scaled_difference, "sub.rn.f32 t, 0f00000000, a;"},
    {"mul.rn.f32 d, t, b", "dab:0", scaled_difference, "fma.rn.f32 t, a, 0fBF800000, 0f00000000;"},
    {"mul.rn.f64 d, w, b", "dab:0", scaled_difference, "neg.f64 w, a; add.rn.f64 w, w, 0d0000000000000000;"},
    {"mul.rn.f16 d, x, b", "dab:0", scaled_difference, ".reg .b16 x; mov.b16 x, 0; sub.rn.f16 x, x, a;"},
    {"copysign.(f32|f64) d, a, b", "dab:0", copied_sign},
    {"(min|max)(|.ftz)(|.NaN)(|.xorsign.abs).(f32|$half) d, a, b", "dab:0", float_extreme},
    {"(min|max)((|.NaN)(|.xorsign.abs).($bfloat)|.f64) d, a, b", "dab:0", float_extreme},
    {"testp.(finite|infinite|number|notanumber|normal|subnormal).(f32|f64) d, a", "d:pred a:0", float_class},
};

}  // namespace

Cases float_cases() { return kFloatCases; }

}  // namespace transom::conformance
