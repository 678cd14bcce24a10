// Turns words of PTX's FP8 into what the matrix units take. Each keeps every value, and NaN.
#pragma once
#include "ptx-jit/ir/expr.h"

namespace transom::jit::matrices {

// Two words of f16 for each word.
Expr fp8_as_halves(const Expr& words, bool is_e5m2);

// Half of each e4m3, in gfx942's format, which has a bias greater by one, and its NaN in place of -0.
Expr halved_fnuz(const Expr& words);

}  // namespace transom::jit::matrices
