// Arithmetic on pairs of floats, and on halves that are widened first. Each rounds as the scalar form does.
#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

Expected as_scalar_form(const Point& x) { return reference_of(float_cases(), "(add|sub|mul)")(x); }

constexpr Case kMixedFloatCases[] = {
    {"(add|sub|mul)(|$round)(|.ftz).f32x2 d, a, b", "dab:0", as_scalar_form},
    {"fma($round)(|.ftz).f32x2 d, a, b, c", "dabc:0", as_scalar_form},
    {"(add|sub)(|$round)<|.sat>.f32.(f16|bf16) d, a, b", "db:0 a:1", as_scalar_form},
    {"fma($round)<|.sat>.f32.(f16|bf16) d, a, b, c", "dc:0 ab:1", as_scalar_form},
};

}  // namespace

Cases mixed_float_cases() { return kMixedFloatCases; }

}  // namespace transom::conformance
