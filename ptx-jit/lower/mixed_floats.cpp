// Arithmetic on pairs of floats, and on halves that are widened first.
#include "ptx-jit/lower/floats.h"

namespace transom::jit::lower {
namespace {

// The last operand has the result's type, and the others have the last type that the opcode names.
void lower_mixed_arithmetic(Context& c) {
  llvm::SmallVector<Expr> operands;
  for (size_t index = 1; index < c.operand_count(); ++index) {
    const ptx::Type type = index + 1 == c.operand_count() ? c.type() : c.operation().types.back();
    operands.push_back(float_source(c, index, type).to_float(32));
  }
  if (c.is("sub")) operands[1] = -operands[1];
  const Rounding rounding = c.operation().rounding;
  float_result(c, rounding != Rounding::kNearest
                      ? directed(c, c.is("sub") ? "add" : c.operation().name, operands, rounding)
                  : c.is("fma") ? fused_multiply_add(operands[0], operands[1], operands[2])
                  : c.is("mul") ? operands[0] * operands[1]
                                : operands[0] + operands[1]);
}

constexpr Form kMixedFloatForms[] = {
    {"add {$rnd} {ftz} f32x2", "d, a, b", lower_mixed_arithmetic},
    {"sub {$rnd} {ftz} f32x2", "d, a, b", lower_mixed_arithmetic},
    {"mul {$rnd} {ftz} f32x2", "d, a, b", lower_mixed_arithmetic},
    {"fma $rnd {ftz} f32x2", "d, a, b, c", lower_mixed_arithmetic},
    {"add {$rnd} {sat} f32 f16|bf16", "d, a, c", lower_mixed_arithmetic},
    {"sub {$rnd} {sat} f32 f16|bf16", "d, a, c", lower_mixed_arithmetic},
    {"fma $rnd {sat} f32 f16|bf16", "d, a, b, c", lower_mixed_arithmetic},
};

}  // namespace

Forms mixed_float_forms() { return kMixedFloatForms; }

}  // namespace transom::jit::lower
