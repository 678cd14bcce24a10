// Floating-point instructions for which PTX gives a largest error, and exact results for special operands.
#include <cmath>
#include <numbers>

#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

bool is_special(Real value) { return value == 0 || !std::isfinite(value); }

// Any value no further than `error` from the exact one. Its correct rounding always counts as near enough.
Expected within(const Point& x, Real exact, Real error) {
  if (!std::isfinite(exact) || (x.b.type == nullptr && is_special(x.flushed(x.a))))
    return float_result(x, exact);
  const Real nearest = x.type.round(exact, Rounding::kNearest);
  const auto bound = [&](Real limit, Rounding inwards) {
    Real value = x.type.round(limit, inwards);
    if (std::isinf(x.type.round(limit, Rounding::kNearest))) value = std::copysign(INFINITY, limit);
    value = inwards == Rounding::kUp ? std::fmin(value, nearest) : std::fmax(value, nearest);
    return x.type.encode(x.is("ftz") ? x.type.flush(value) : value);
  };
  return Expected::between(bound(exact - error, Rounding::kUp), bound(exact + error, Rounding::kDown));
}

Expected within_ulps(const Point& x, Real exact, int ulps) {
  return is_special(exact) ? float_result(x, exact) : within(x, exact, ulps * x.type.spacing(exact));
}

// No relative bound can hold among the subnormal numbers, so one step is allowed there.
Expected within_relative(const Point& x, Real exact, Real log2_error) {
  return within(x, exact, std::fmax(std::fabs(exact) * std::exp2(log2_error), x.type.spacing(0)));
}

Expected approximate_quotient(const Point& x) {
  const Real a = x.flushed(x.a), b = x.flushed(x.b);
  if (x.is("approx") && !is_special(b)) {
    if (std::fabs(b) > 0x1p126) return float_result(x, a * std::copysign(Real{0}, b));
    if (std::fabs(b) < 0x1p-126) return Expected::unspecified();
  }
  return within_ulps(x, a / b, 2);
}

// PTX gives no bound. This allows two units of the 20 bits that the result has.
Expected gross_double(const Point& x) {
  const Real a = x.type.flush(x.type.decode(x.a.bits));
  if (std::isnan(a)) return 0x7fffffff00000000;
  return within_ulps(x, x.is("rcp") ? 1 / a : 1 / std::sqrt(a), 2);
}

Expected approximate_wave(const Point& x) {
  const Real a = x.flushed(x.a), turns = std::fabs(a) / (2 * std::numbers::pi);
  if (std::isfinite(a) && turns > 50) return Expected::unspecified();
  return within(x, x.is("sin") ? std::sin(a) : std::cos(a), std::exp2(turns <= 1 ? -20.5 : -14.7));
}

Expected approximate_logarithm(const Point& x) {
  const Real a = x.flushed(x.a);
  return a > 0.5 && a < 2 ? within(x, std::log2(a), 0x1p-22) : within_relative(x, std::log2(a), -22);
}

Expected approximate_power(const Point& x) {
  const Real exact = std::exp2(x.flushed(x.a));
  if (x.type.bits == 16) return within_relative(x, exact, x.type.exponent_bits == 5 ? -9.9 : -7);
  // The bound is from the correctly rounded result.
  return within(x, x.type.round(exact, Rounding::kNearest),
                std::isinf(exact) ? 0 : 2 * x.type.spacing(exact));
}

Expected approximate_tanh(const Point& x) {
  const Real a = x.a.real();
  if (x.type.bits == 16) return within(x, std::tanh(a), std::exp2(x.type.exponent_bits == 5 ? -10.987 : -8));
  return x.type.flush(a) == 0 ? x.a.bits : within_relative(x, std::tanh(a), -11);
}

constexpr Case kApproximateCases[] = {
    {"div.(approx|full)(|.ftz).f32 d, a, b", "dab:0", approximate_quotient},
    {"rcp.approx(|.ftz).f32 d, a", "da:0",
     [](const Point& x) { return within_ulps(x, 1 / x.flushed(x.a), 1); }},
    {"sqrt.approx(|.ftz).f32 d, a", "da:0",
     [](const Point& x) { return within_relative(x, std::sqrt(x.flushed(x.a)), -23); }},
    {"rsqrt.approx(|.ftz).f32 d, a", "da:0",
     [](const Point& x) { return within_relative(x, 1 / std::sqrt(x.flushed(x.a)), -22.9); }},
    // PTX gives no bound for this one.
    {"rsqrt.approx.f64 d, a", "da:0",
     [](const Point& x) { return within_ulps(x, 1 / std::sqrt(x.a.real()), 2); }},
    {"(rcp|rsqrt).approx.ftz.f64 d, a", "d:upper_f64 a:0", gross_double},
    {"(sin|cos).approx(|.ftz).f32 d, a", "da:0", approximate_wave},
    {"lg2.approx(|.ftz).f32 d, a", "da:0", approximate_logarithm},
    {"ex2.approx.(f32|ftz.f32|$half|ftz.($bfloat)) d, a", "da:0", approximate_power},
    {"tanh.approx.(f32|$half|$bfloat) d, a", "da:0", approximate_tanh},
};

}  // namespace

Cases approximate_cases() { return kApproximateCases; }

}  // namespace transom::conformance
