// cvt, in all its forms.
#include <algorithm>
#include <cmath>

#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

// For cvt, .ftz applies to f32 alone. vosen/ptx_tests found that NVIDIA's hardware ignores it on the way to
// f16.
Real source_value(const Point& x, const Value& value) {
  if (value.type->kind != Type::kFloat) return value.integer();
  return value.type->name == "f32" && x.type.name != "f16" ? x.flushed(value) : value.real();
}

Expected between_integers(const Point& x) {
  if (x.is("sat")) return std::clamp(x.a.integer(), x.type.lowest(), x.type.highest());
  return extend(x.a.integer(), x.type.bits, x.type.kind == Type::kSigned);
}

Expected float_to_integer(const Point& x) {
  const Real whole = round_to_integer(source_value(x, x.a), x.form.rounding);
  if (!std::isnan(whole)) return Integer(std::clamp<Real>(whole, x.type.lowest(), x.type.highest()));
  if (x.a.type->bits != 64 && x.type.bits != 64) return 0;
  return extend(x.type.sign_bit(), x.type.bits, x.type.kind == Type::kSigned);
}

// Of two operands, a goes to the upper lane.
Expected to_float(const Point& x) {
  return float_result(x, source_value(x, x.b.type != nullptr && x.field == 0 ? x.b : x.a));
}

Expected to_whole_float(const Point& x) {
  return float_result(x, round_to_integer(source_value(x, x.a), x.form.rounding));
}

Expected packed_integers(const Point& x) {
  const Type& type = *x.form.types[0];
  Integer packed = x.c.bits;
  for (const Value& value : {x.a, x.b}) {
    packed = packed << type.bits | (std::clamp(value.integer(), type.lowest(), type.highest()) & type.mask());
  }
  return packed;
}

constexpr Case kConversionCases[] = {
    {"cvt.($anyint).($anyint) d, a", "d:0 a:1", between_integers},
    // Saturation is legal only where the source can be out of range.
    {"cvt.sat.(u8.(s8|$int)|u16.(s8|s16|$long)|u32.(s8|$signed|u64)|u64.(s8|$signed)) d, a", "d:0 a:1",
     between_integers},
    {"cvt.sat.(s8.(u8|$int)|s16.(u16|$long)|s32.(u32|u64|s64)|s64.u64) d, a", "d:0 a:1", between_integers},
    {"cvt($whole)(|.ftz)(|.sat).($anyint).f32 d, a", "d:0 a:1", float_to_integer},
    {"cvt($whole)(|.sat).($anyint).(f16|f64) d, a", "d:0 a:1", float_to_integer},
    {"cvt($whole).($int).bf16 d, a", "d:0 a:1", float_to_integer},
    // Next to bf16, no register may be wider than its type.
    {"cvt($whole).(u8|s8).bf16 d, a", "d:0/8 a:1", float_to_integer},
    {"cvt($round).bf16.(u8|s8) d, a", "d:0 a:1/8", to_float},
    {"cvt($round).bf16.($int) d, a", "d:0 a:1", to_float},
    {"cvt($round)((|.ftz)(|.sat).f32|(|.sat).(f16|f64)).($anyint) d, a", "d:0 a:1", to_float},

    // Registers wider than their types.
    {"cvt.(u8|s8|u16|s16|$word).(u8|s8|u16|s16|$word) d, a", "d:0/64 a:1/64", between_integers},
    {"cvt.(u8|s8|u16|s16).(u8|s8) d, a", "d:0/16 a:1/16", between_integers},
    {"cvt.rzi.(u8|s8|u16|s16|$word).f32 d, a", "d:0/64 a:1", float_to_integer},
    {"cvt.rn.f32.(u16|s16|$word) d, a", "d:0 a:1/64", to_float},

    {"cvt($whole)((|.ftz)(|.sat).f32.f32|(|.sat).(f16.f16|f64.f64)|.bf16.bf16) d, a", "d:0 a:1",
     to_whole_float},
    {"cvt(|.ftz)(|.sat).(f32.f32|f32.f16|f64.f32) d, a", "d:0 a:1", to_float},
    {"cvt(|.sat).(f16.f16|f64.f64|f64.f16) d, a", "d:0 a:1", to_float},
    {"cvt(.bf16|(|$round).(f32|ftz.f32|f64)).bf16 d, a", "d:0 a:1", to_float},
    {"cvt($round)((|.ftz)(|.sat).(f32.f64|f16.f32)|(|.sat).f16.f64) d, a", "d:0 a:1", to_float},
    {"cvt($round).(bf16.f32|ftz.bf16.f32|bf16.f64) d, a", "d:0 a:1", to_float},
    {"cvt(|$round).(bf16.f16|f16.bf16) d, a", "d:0 a:1", to_float},
    {"cvt.(rn|rz)(.relu|.satfinite|.relu.satfinite).(f16|bf16).f32 d, a", "d:0 a:1", to_float},
    {"cvt.(rn|rz)(|.relu)(|.satfinite).(f16x2|bf16x2).f32 d, a, b", "d:0 ab:1", to_float},
    {"cvt.(rna|rna.satfinite|(rn|rz)(|.relu)).tf32.f32 d, a", "d:0 a:1", to_float},
    {"cvt.rn.satfinite(|.relu).($eight).f32 d, a, b", "d:0 ab:1", to_float},
    // A lone operand runs on more edge values than each of a pair does.
    {"cvt.rn.satfinite(|.relu).($eight).f32 d, a, a", "d:0 a:1", to_float},
    {"cvt.(rn|rz)(|.relu)(|.satfinite).(f16x2|bf16x2).f32 d, a, a", "d:0 a:1", to_float},
    {"cvt.rn.satfinite(|.relu).($eight).f16x2 d, a", "d:0 a:1", to_float},
    {"cvt.rn(|.relu).f16x2.($eight) d, a", "d:0 a:1", to_float},
    {"cvt.pack.sat.(u16|s16).s32 d, a, b", "d:u32 ab:1", packed_integers},
    {"cvt.pack.sat.(u2|s2|u4|s4|u8|s8).s32.b32 d, a, b, c", "dc:u32 ab:1", packed_integers},
};

}  // namespace

Cases conversion_cases() { return kConversionCases; }

}  // namespace transom::conformance
