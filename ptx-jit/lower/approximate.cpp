// The hardware's approximations are within PTX's bounds, and flush subnormals in every mode. So .ftz forms
// are a single instruction, and the others scale their operand into the normal range.
#include <numbers>

#include "ptx-jit/lower/floats.h"

namespace transom::jit::lower {
namespace {

Expr operand_of(Context& c) { return mark_nan_ignored(c.source(1)); }
void write_result(Context& c, const Expr& value) { c.result(mark_nan_result(value)); }

Expr is_tiny(const Expr& a) { return absolute(a) < kLeastNormalSingle; }
Expr factor_if(const Expr& condition, const Expr& like, double factor) {
  return select(condition, like.like(factor), 1);
}

// Half-precision forms are computed in single precision.
void apply_in_single(Context& c, Expr (*function)(Context&, const Expr&)) {
  const ptx::Type type = c.type();
  const bool is_bfloat = type.kind == ptx::Type::Kind::kBfloat;
  write_result(c, for_each_lane({operand_of(c)}, [&](llvm::ArrayRef<Expr> lane) {
                 const Expr value = function(c, is_bfloat ? widen_bfloat(lane[0]) : lane[0].to_float(32));
                 return is_bfloat ? round_to_bfloat(value) : value.to_float(type.element_bits);
               }));
}

Expr approximate_exp2(Context& c, const Expr& a) {
  if (c.has("ftz") || c.type() != ptx::kF32) {
    c.ignore_subnormals();
    return a.apply(intrinsic::amdgcn_exp2);
  }
  const Expr is_low = a < -126;
  return (a + select(is_low, a.like(64), 0)).apply(intrinsic::amdgcn_exp2) * factor_if(is_low, a, 0x1p-64);
}

// Near zero the formula cancels, and the operand itself is closer.
Expr approximate_tanh(Context& c, const Expr& a) {
  c.ignore_subnormals();
  const Expr power = (absolute(a) * (2 * std::numbers::log2e)).apply(intrinsic::amdgcn_exp2);
  const Expr magnitude = fused_multiply_add((power + 1).apply(intrinsic::amdgcn_rcp), -2, 1);
  return select(absolute(a) < 0x1p-7, a, magnitude.apply(intrinsic::copysign, {a}));
}

void lower_exp2(Context& c) { apply_in_single(c, approximate_exp2); }
void lower_tanh(Context& c) { apply_in_single(c, approximate_tanh); }

void lower_log2(Context& c) {
  const Expr a = operand_of(c);
  if (c.has("ftz")) return write_result(c, a.apply(intrinsic::amdgcn_log));
  const Expr tiny = is_tiny(a);
  write_result(c,
               (a * factor_if(tiny, a, 0x1p32)).apply(intrinsic::amdgcn_log) - select(tiny, a.like(32), 0));
}

// The hardware takes its angle in turns. The error is absolute, so subnormals do not matter.
void lower_sine(Context& c) {
  c.ignore_subnormals();
  const Expr turns = float_source(c, 1) * (0.5 * std::numbers::inv_pi);
  write_result(c,
               flush_if_asked(c, turns.apply(c.is("sin") ? intrinsic::amdgcn_sin : intrinsic::amdgcn_cos)));
}

void lower_approximate_root(Context& c) {
  const Expr a = operand_of(c);
  const intrinsic::ID root = c.is("sqrt") ? intrinsic::amdgcn_sqrt : intrinsic::amdgcn_rsq;
  if (c.has("ftz")) return write_result(c, a.apply(root));
  const Expr tiny = is_tiny(a);
  write_result(
      c, (a * factor_if(tiny, a, 0x1p32)).apply(root) * factor_if(tiny, a, c.is("sqrt") ? 0x1p-16 : 0x1p16));
}

// A factor that brings the divisor to where it and its reciprocal are both normal.
Expr divisor_scale(const Expr& b) {
  return select(absolute(b) > 0x1p126, b.like(0.25), factor_if(is_tiny(b), b, 0x1p24));
}

void lower_approximate_reciprocal(Context& c) {
  const Expr a = operand_of(c);
  if (c.has("ftz")) return write_result(c, a.apply(intrinsic::amdgcn_rcp));
  const Expr scale = divisor_scale(a);
  write_result(c, (a * scale).apply(intrinsic::amdgcn_rcp) * scale);
}

// The hardware's may be a whole unit out, which would take a quotient beyond PTX's two. One step of Newton's
// mends that. The bound replaces the NaN that a zero or an infinity leaves as the error.
Expr refined_reciprocal(const Expr& b) {
  const Expr estimate = b.apply(intrinsic::amdgcn_rcp);
  return fused_multiply_add(minimum(fused_multiply_add(-b, estimate, 1), 0.5), estimate, estimate);
}

// PTX specifies that .approx gives zero for divisors above 2^126, which is what the bare reciprocal does.
void lower_approximate_divide(Context& c) {
  const Expr a = float_source(c, 1);
  const Expr b = float_source(c, 2);
  if (c.has("approx") && c.has("ftz")) return float_result(c, a * refined_reciprocal(b));
  const Expr scale = c.has("full") ? divisor_scale(b) : factor_if(is_tiny(b), b, 0x1p24);
  float_result(c, (a * scale) * refined_reciprocal(b * scale));
}

// These work on the upper word alone.
void lower_gross_double(Context& c) {
  const auto upper_word = [](const Expr& value) {
    return flush_now((value.as_bits() & ~0xffffffffULL).as_float());
  };
  const Expr value =
      upper_word(c.source(1)).apply(c.is("rcp") ? intrinsic::amdgcn_rcp : intrinsic::amdgcn_rsq);
  c.result(select(is_nan(value), c.u64(0x7fffffff00000000).as_float(), upper_word(value)));
}

void lower_double_reciprocal_root(Context& c) {
  const Expr a = c.source(1);
  c.result(a.like(1) / a.apply(intrinsic::sqrt));
}

constexpr Form kApproximateForms[] = {
    {"div approx|full {ftz} f32", "d, a, b", lower_approximate_divide},
    {"rcp approx {ftz} f32", "d, a", lower_approximate_reciprocal},
    {"rcp approx ftz f64", "d, a", lower_gross_double},
    {"sqrt approx {ftz} f32", "d, a", lower_approximate_root},
    {"rsqrt approx {ftz} f32", "d, a", lower_approximate_root},
    {"rsqrt approx f64", "d, a", lower_double_reciprocal_root},
    {"rsqrt approx ftz f64", "d, a", lower_gross_double},
    {"sin approx {ftz} f32", "d, a", lower_sine},
    {"cos approx {ftz} f32", "d, a", lower_sine},
    {"lg2 approx {ftz} f32", "d, a", lower_log2},
    {"ex2 approx {ftz} f32", "d, a", lower_exp2},
    {"ex2 approx $half", "d, a", lower_exp2},
    {"ex2 approx ftz $bfloat", "d, a", lower_exp2},
    {"tanh approx f32|$half|$bfloat", "d, a", lower_tanh},
};

}  // namespace

Forms approximate_forms() { return kApproximateForms; }

}  // namespace transom::jit::lower
