// Comparison and selection.
#include <cmath>

#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

enum Relation { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

// The relations for which each operator is true.
constexpr std::pair<std::string_view, int> kComparisons[] = {
    {"eq", kEqual},
    {"ne", kLess | kGreater},
    {"lt", kLess},
    {"le", kLess | kEqual},
    {"gt", kGreater},
    {"ge", kGreater | kEqual},
    {"lo", kLess},
    {"ls", kLess | kEqual},
    {"hi", kGreater},
    {"hs", kGreater | kEqual},
    {"equ", kEqual | kUnordered},
    {"neu", kLess | kGreater | kUnordered},
    {"ltu", kLess | kUnordered},
    {"leu", kLess | kEqual | kUnordered},
    {"gtu", kGreater | kUnordered},
    {"geu", kGreater | kEqual | kUnordered},
    {"num", kLess | kEqual | kGreater},
    {"nan", kUnordered},
};

Real compared_value(const Point& x, const Value& value) {
  if (value.type->kind != Type::kFloat) return value.integer();
  return value.type->bits == 64 ? value.real() : x.flushed(value);
}

bool comparison_holds(const Point& x) {
  const Real a = compared_value(x, x.a), b = compared_value(x, x.b);
  return is_related(x.form, a, b);
}

bool combined(const Point& x, bool truth) {
  if (x.c.type == nullptr) return truth;
  const bool other = (x.c.bits != 0) != x.form.is_negated('c');
  return x.is("and") ? truth && other : x.is("or") ? truth || other : truth != other;
}

// The second predicate is for the second lane if there is one, and otherwise for the opposite comparison.
Expected set_predicate(const Point& x) {
  return combined(x, comparison_holds(x) != (x.output == 'e' && x.a.type->lanes == 1));
}

Expected set_value(const Point& x) {
  if (!combined(x, comparison_holds(x))) return 0;
  return x.type.kind == Type::kFloat ? x.type.encode(1) : x.type.mask();
}

Expected select_by_sign(const Point& x) { return compared_value(x, x.c) >= 0 ? x.a.bits : x.b.bits; }

constexpr Case kComparisonCases[] = {
    {"setp.((eq|ne).($bits)|($order).($signed)|($uorder).($unsigned)) d|e, a, b", "de:pred ab:0",
     set_predicate},
    {"setp.(eq|ne).($logic).($bits) d|e, a, b, <|!>c", "dec:pred ab:0", set_predicate},
    {"setp.($order).($logic).($signed) d|e, a, b, <|!>c", "dec:pred ab:0", set_predicate},
    {"setp.($uorder).($logic).($unsigned) d|e, a, b, <|!>c", "dec:pred ab:0", set_predicate},
    {"setp.($forder)((|.ftz).(f32|f16x2)|.f64|.bf16x2) d|e, a, b", "de:pred ab:0", set_predicate},
    {"setp.($forder).($logic)((|.ftz).(f32|f16x2)|.f64|.bf16x2) d|e, a, b, <|!>c", "dec:pred ab:0",
     set_predicate},
    {"setp.($forder)(.f16|.ftz.f16|.bf16) d, a, b", "d:pred ab:0", set_predicate},
    {"setp.($forder).($logic)(.f16|.ftz.f16|.bf16) d, a, b, <|!>c", "dc:pred ab:0", set_predicate},
    {"setp.lt.(s32|f32) d, a, b", "d:pred ab:0", set_predicate},
    {"setp.lt.(s32|f32) d|_, a, b", "d:pred ab:0", set_predicate},

    {"set.(eq|ne).($word|f32|f16|bf16).($bits) d, a, b", "d:0 ab:1", set_value},
    {"set.(eq|ne).($logic).($word|f32|f16|bf16).($bits) d, a, b, <|!>c", "d:0 ab:1 c:pred", set_value},
    {"set.($order).($word|f32|f16|bf16).($int) d, a, b", "d:0 ab:1", set_value},
    {"set.($order).($logic).($word|f32|f16|bf16).($int) d, a, b, <|!>c", "d:0 ab:1 c:pred", set_value},
    {"set.(lo|ls|hi|hs).($word|f32|f16|bf16).($unsigned) d, a, b", "d:0 ab:1", set_value},
    {"set.(lo|ls|hi|hs).($logic).($word|f32|f16|bf16).($unsigned) d, a, b, <|!>c", "d:0 ab:1 c:pred",
     set_value},
    {"set.($forder)($setfloat) d, a, b", "d:0 ab:1", set_value},
    {"set.($forder).($logic)($setfloat) d, a, b, <|!>c", "d:0 ab:1 c:pred", set_value},
    {"set.($forder)(|.ftz).($word).f16x2 d, a, b", "d:u16x2 ab:1", set_value},
    {"set.($forder).($logic)(|.ftz).($word).f16x2 d, a, b, <|!>c", "d:u16x2 ab:1 c:pred", set_value},
    {"set.($forder).($word).bf16x2 d, a, b", "d:u16x2 ab:1", set_value},
    {"set.($forder).($logic).($word).bf16x2 d, a, b, <|!>c", "d:u16x2 ab:1 c:pred", set_value},

    {"selp.($bits|$int|f32|f64) d, a, b, c", "dab:0 c:pred",
     [](const Point& x) -> Expected { return x.c.bits != 0 ? x.a.bits : x.b.bits; }},
    {"slct.($bits|$int|f32|f64).s32 d, a, b, c", "dab:0 c:1", select_by_sign},
    {"slct(|.ftz).($bits|$int|f32|f64).f32 d, a, b, c", "dab:0 c:1", select_by_sign},
};

}  // namespace

int true_relations(const Form& form) {
  for (const auto& [name, relations] : kComparisons) {
    if (form.is(name)) return relations;
  }
  return 0;
}

bool is_related(const Form& form, Real a, Real b) {
  return (form.relations & (a < b ? kLess : a == b ? kEqual : a > b ? kGreater : kUnordered)) != 0;
}

Cases comparison_cases() { return kComparisonCases; }

}  // namespace transom::conformance
