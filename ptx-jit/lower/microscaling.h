// The floating-point formats of 6 and 4 bits, which have no infinity or NaN, and the scales that go with
// them.
#pragma once
#include "ptx-jit/lower/context.h"

namespace transom::jit::lower {

// Takes an e3m2, e2m3 or e2m1 in the low bits of an integer, and gives an f16.
Expr widen_tiny_float(const Expr& code, ptx::Type::Kind kind);
// Takes a ue8m0, which is a power of two or NaN, and gives an f32.
Expr widen_scale(const Expr& code);

}  // namespace transom::jit::lower
