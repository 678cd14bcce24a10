// Rounding, flushing and clamping, as the floating-point families share them.
#pragma once
#include "ptx-jit/lower/context.h"
#include "ptx-jit/lower/nans.h"

namespace transom::jit::lower {

inline constexpr double kLeastNormalSingle = 0x1p-126;

// Subnormals become zeros of the same sign, whatever the wave's mode.
Expr flush_now(const Expr& value);
// The same if the instruction is .ftz, for the operands and results of arithmetic, where the mode may do it.
Expr flush_if_asked(Context& c, const Expr& value);

// Reads an operand for arithmetic: flushed if asked, and with bf16 widened to single precision.
Expr float_source(Context& c, size_t index, ptx::Type type);
inline Expr float_source(Context& c, size_t index) { return float_source(c, index, c.type()); }
// Writes the result of arithmetic: flushed and clamped if asked, and with bf16 rounded to nearest.
void float_result(Context& c, const Expr& value);

// The hardware's `add`, `mul` or `fma`, with a rounding other than the wave's.
Expr directed(Context& c, std::string_view name, llvm::ArrayRef<Expr> operands, Rounding rounding);

Expr saturate(const Expr& value);
// Negative numbers become zero, and NaN the canonical one.
Expr rectify(const Expr& value);

Expr widen_bfloat(const Expr& bits);
Expr round_to_bfloat(const Expr& single);

// From the nearest value, given as its bits, to the one that `rounding` wants. The conditions say whether the
// nearest value's magnitude is above or below the exact one.
Expr redirect_rounding(const Expr& bits, const Expr& is_above, const Expr& is_below, Rounding rounding);
// Converts a scalar to a smaller floating-point type; bf16 comes back as its bits.
Expr narrow_float(Context& c, const Expr& value, ptx::Type to, Rounding rounding);

}  // namespace transom::jit::lower
