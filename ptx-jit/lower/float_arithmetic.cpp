// A kernel always rounds to nearest. Other roundings either switch the mode around one instruction, or
// correct the nearest result.
#include <llvm/IR/InlineAsm.h>

#include "ptx-jit/ir/rounded.h"
#include "ptx-jit/lower/floats.h"
#include "transom/tensor_abi.h"

namespace transom::jit::lower {

Expr directed(Context& c, std::string_view name, llvm::ArrayRef<Expr> operands, Rounding rounding) {
  return for_each_lane(operands, [&](llvm::ArrayRef<Expr> scalars) {
    const std::string statement = rounded_statement(name, scalars[0].bits(), static_cast<unsigned>(rounding));
    std::string constraints = "=v";
    llvm::SmallVector<llvm::Value*> values;
    for (const Expr& scalar : scalars) {
      values.push_back(scalar.ir());
      constraints += ",v";
    }
    llvm::Type* type = scalars[0].type();
    auto* signature =
        llvm::FunctionType::get(type, llvm::SmallVector<llvm::Type*>(values.size(), type), false);
    llvm::CallInst* call =
        c.builder().CreateCall(llvm::InlineAsm::get(signature, statement, constraints, false), values);
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(llvm::Attribute::WillReturn);
    return c.wrap(call);
  });
}

namespace {

void lower_float_binary(Context& c) {
  const Expr a = float_source(c, 1);
  const Expr b = float_source(c, 2);
  if (const Rounding rounding = c.operation().rounding; rounding != Rounding::kNearest) {
    return float_result(c, directed(c, c.is("mul") ? "mul" : "add", {a, c.is("sub") ? -b : b}, rounding));
  }
  const Expr value = c.is("add") ? a + b : c.is("sub") ? a - b : a * b;
  // PTX lets these fuse only where no rounding is written.
  if (auto* operation = llvm::dyn_cast<llvm::Instruction>(value.ir()))
    operation->setHasAllowContract(!c.has("rn"));
  float_result(c, value);
}

Expr fused_value(Context& c) {
  const Expr operands[] = {float_source(c, 1), float_source(c, 2), float_source(c, 3)};
  if (c.type().kind == ptx::Type::Kind::kBfloat) {
    // Of the two neighbours of the exact result, the odd one can be rounded again without harm.
    const Expr down = directed(c, "fma", operands, Rounding::kDown);
    return select((down.as_bits() & 1) != 0, down, directed(c, "fma", operands, Rounding::kUp));
  }
  const Rounding rounding = c.operation().rounding;
  return rounding == Rounding::kNearest ? fused_multiply_add(operands[0], operands[1], operands[2])
                                        : directed(c, "fma", operands, rounding);
}

void lower_fma(Context& c) { float_result(c, fused_value(c)); }

// The result is zero if a factor is the NaN with which a tensor copy fills what lies outside the tensor.
void lower_fma_out_of_bounds(Context& c) {
  const auto is_outside = [&](size_t index) { return c.source(index).as_bits() == abi::kOutOfBoundsNan; };
  const Expr value = fused_value(c);
  float_result(c, select(is_outside(1) | is_outside(2), value.like(0.0), value));
}

// `shortfall` has the sign of the exact magnitude less the nearest one, and is NaN where there is no error.
Expr corrected(const Expr& nearest, const Expr& shortfall, Rounding rounding) {
  return redirect_rounding(nearest.as_bits(), shortfall < 0, shortfall > 0, rounding).as_float();
}

// The remainder is taken between significands, where it cannot underflow.
Expr divide_doubles(Context& c, const Expr& a, const Expr& b, Rounding rounding) {
  llvm::Type* overloads[] = {a.type(), c.builder().getInt32Ty()};
  const auto split = [&](const Expr& value) {
    llvm::Value* both = c.call(intrinsic::frexp, {absolute(value)}, overloads).ir();
    return std::pair(c.wrap(c.builder().CreateExtractValue(both, 0)),
                     c.wrap(c.builder().CreateExtractValue(both, 1)));
  };
  const auto [dividend, dividend_exponent] = split(a);
  const auto [divisor, divisor_exponent] = split(b);
  const Expr nearest = a / b;
  const Expr scaled =
      c.call(intrinsic::ldexp, {absolute(nearest), divisor_exponent - dividend_exponent}, overloads);
  return corrected(nearest, fused_multiply_add(-scaled, divisor, dividend), rounding);
}

// In single precision, a quotient or root is either exact or too far from any float for a double to hide it.
void lower_float_divide(Context& c) {
  const Expr b = float_source(c, c.is("div") ? 2 : 1);
  const Expr a = c.is("div") ? float_source(c, 1) : b.like(1);
  const Rounding rounding = c.operation().rounding;
  float_result(c, rounding == Rounding::kNearest ? a / b
                  : a.bits() == 64 ? divide_doubles(c, a, b, rounding)
                                   : narrow_float(c, a.to_float(64) / b.to_float(64), ptx::kF32, rounding));
}

void lower_square_root(Context& c) {
  const Expr a = float_source(c, 1);
  const Rounding rounding = c.operation().rounding;
  if (rounding == Rounding::kNearest) return float_result(c, a.apply(intrinsic::sqrt));
  if (a.bits() == 32)
    return float_result(c, narrow_float(c, a.to_float(64).apply(intrinsic::sqrt), ptx::kF32, rounding));
  const Expr nearest = a.apply(intrinsic::sqrt);
  const Expr scale = select(a < 0x1p-700, a.like(0x1p200), 1);
  float_result(c,
               corrected(nearest, fused_multiply_add(-(nearest * scale), nearest * scale, a * scale * scale),
                         rounding));
}

// NVIDIA's hardware does these by adding to a zero, so they too have only the one NaN.
void lower_sign(Context& c) {
  const Expr a = mark_nan_ignored(c.source(1));
  if (!a.is_float()) {
    constexpr uint32_t kInfinity = 0x7f80;
    return c.result(select((a & 0x7fff) <= kInfinity, c.is("abs") ? a & 0x7fff : a ^ 0x8000, 0x7fff));
  }
  Expr value = c.is("abs") ? absolute(a) : -a;
  // Changing a sign is not arithmetic to LLVM, so the mode alone would not flush.
  if (c.has("ftz"))
    value = a.bits() == 16 ? flush_now(value) : c.kernel().flushed(value.apply(intrinsic::canonicalize));
  c.result(mark_nan_result(value));
}

void lower_copy_sign(Context& c) { c.result(c.source(2).apply(intrinsic::copysign, {c.source(1)})); }

void lower_float_extreme(Context& c) {
  const auto source = [&](size_t index) {
    return c.has("abs") ? absolute(float_source(c, index)) : float_source(c, index);
  };
  Expr chosen = source(1);
  for (size_t index = 2; index < c.operand_count(); ++index) {
    const Expr other = source(index);
    const Expr number = c.is("min") ? minimum(chosen, other) : maximum(chosen, other);
    chosen = c.has("NaN") ? select(is_nan(chosen) | is_nan(other), canonical_nan(other), number) : number;
  }
  if (c.has("xorsign")) {
    // A NaN's sign counts here.
    const auto bits = [&](size_t index) {
      const Expr value = c.source(index);
      return (value.is_float() ? value : widen_bfloat(value)).as_bits();
    };
    const Expr sign = (bits(1) ^ bits(2)).as_float();
    chosen = select(is_nan(chosen), chosen, chosen.apply(intrinsic::copysign, {sign}));
  }
  float_result(c, chosen);
}

void lower_test(Context& c) {
  // PTX counts zero as normal.
  constexpr std::pair<std::string_view, unsigned> kClasses[] = {
      {"finite", llvm::fcFinite},       {"infinite", llvm::fcInf},
      {"notanumber", llvm::fcNan},      {"number", unsigned{llvm::fcFinite} | unsigned{llvm::fcInf}},
      {"subnormal", llvm::fcSubnormal}, {"normal", unsigned{llvm::fcNormal} | unsigned{llvm::fcZero}}};
  for (const auto& [name, classes] : kClasses) {
    if (c.has(name)) c.result(mark_nan_ignored(c.source(1)).apply(intrinsic::is_fpclass, {c.u32(classes)}));
  }
}

constexpr Form kFloatForms[] = {
    {"add {$rnd} {ftz} {sat} f32", "d, a, b", lower_float_binary},
    {"add {$rnd} f64", "d, a, b", lower_float_binary},
    {"add {rn} {ftz} {sat} $half", "d, a, b", lower_float_binary},
    {"add {rn} $bfloat", "d, a, b", lower_float_binary},
    {"sub {$rnd} {ftz} {sat} f32", "d, a, b", lower_float_binary},
    {"sub {$rnd} f64", "d, a, b", lower_float_binary},
    {"sub {rn} {ftz} {sat} $half", "d, a, b", lower_float_binary},
    {"sub {rn} $bfloat", "d, a, b", lower_float_binary},
    {"mul {$rnd} {ftz} {sat} f32", "d, a, b", lower_float_binary},
    {"mul {$rnd} f64", "d, a, b", lower_float_binary},
    {"mul {rn} {ftz} {sat} $half", "d, a, b", lower_float_binary},
    {"mul {rn} $bfloat", "d, a, b", lower_float_binary},
    {"fma $rnd {ftz} {sat} f32", "d, a, b, c", lower_fma},
    {"fma $rnd f64", "d, a, b, c", lower_fma},
    {"fma rn {ftz} {sat|relu} $half", "d, a, b, c", lower_fma},
    {"fma rn {relu} $bfloat", "d, a, b, c", lower_fma},
    {"fma rn oob {relu} $half|$bfloat", "d, a, b, c", lower_fma_out_of_bounds},
    {"mad {$rnd} {ftz} {sat} f32", "d, a, b, c", lower_fma},
    {"mad {$rnd} f64", "d, a, b, c", lower_fma},
    {"div $rnd {ftz} f32", "d, a, b", lower_float_divide},
    {"div $rnd f64", "d, a, b", lower_float_divide},
    {"rcp $rnd {ftz} f32", "d, a", lower_float_divide},
    {"rcp $rnd f64", "d, a", lower_float_divide},
    {"sqrt $rnd {ftz} f32", "d, a", lower_square_root},
    {"sqrt $rnd f64", "d, a", lower_square_root},
    {"abs {ftz} f32|$half", "d, a", lower_sign},
    {"abs f64|$bfloat", "d, a", lower_sign},
    {"neg {ftz} f32|$half", "d, a", lower_sign},
    {"neg f64|$bfloat", "d, a", lower_sign},
    {"copysign f32|f64", "d, a, b", lower_copy_sign},
    {"min {ftz} {NaN} {abs} f32", "d, a, b{, c}", lower_float_extreme},
    {"min {ftz} {NaN} $half", "d, a, b", lower_float_extreme},
    {"min {ftz} {NaN} xorsign abs f32|$half", "d, a, b", lower_float_extreme},
    {"min {NaN} $bfloat", "d, a, b", lower_float_extreme},
    {"min {NaN} xorsign abs $bfloat", "d, a, b", lower_float_extreme},
    {"min f64", "d, a, b", lower_float_extreme},
    {"max {ftz} {NaN} {abs} f32", "d, a, b{, c}", lower_float_extreme},
    {"max {ftz} {NaN} $half", "d, a, b", lower_float_extreme},
    {"max {ftz} {NaN} xorsign abs f32|$half", "d, a, b", lower_float_extreme},
    {"max {NaN} $bfloat", "d, a, b", lower_float_extreme},
    {"max {NaN} xorsign abs $bfloat", "d, a, b", lower_float_extreme},
    {"max f64", "d, a, b", lower_float_extreme},
    {"testp finite|infinite|number|notanumber|normal|subnormal f32|f64", "p, a", lower_test},
};

}  // namespace

Forms float_forms() { return kFloatForms; }

}  // namespace transom::jit::lower
