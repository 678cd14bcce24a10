// Integer arithmetic, with and without the carry flag.
#include <algorithm>

#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

Integer saturated_if_asked(const Point& x, Integer value) {
  return x.is("sat") ? std::clamp(value, x.type.lowest(), x.type.highest()) : value;
}

// The part of the product that .lo, .hi or .wide selects, as a value of the result's type.
Integer product_part(const Point& x) {
  const bool is_signed = x.type.kind == Type::kSigned, is_short = x.is("mul24") || x.is("mad24");
  const auto factor = [&](const Value& value) -> unsigned __int128 {
    return is_short ? extend(value.bits, 24, is_signed) : value.integer();
  };
  const unsigned dropped = !x.is("hi") ? 0 : is_short ? 16 : x.type.bits;
  return extend(factor(x.a) * factor(x.b) >> dropped, x.type.bits, is_signed);
}

Expected integer_sum(const Point& x) {
  return saturated_if_asked(x, x.a.integer() + (x.is("sub") ? -x.b.integer() : x.b.integer()));
}

Expected integer_product(const Point& x) {
  return saturated_if_asked(x, product_part(x) + (x.c.type != nullptr ? x.c.integer() : 0));
}

// PTX leaves the direction of rounding to the machine. NVIDIA's round towards zero, as C++ needs.
// Division by zero is left open too, and gives all ones there.
Expected integer_division(const Point& x) {
  if (x.b.bits == 0) return -1;
  return x.is("div") ? x.a.integer() / x.b.integer() : x.a.integer() % x.b.integer();
}

Expected guarded_division(const Point& x) { return x.b.bits == 0 ? Expected(x.a.bits) : integer_division(x); }

// Of operands that the optimiser knows to be short, which it divides by other methods.
template <unsigned kBits, bool kIsSignExtended>
Expected short_division(const Point& x) {
  const auto shortened = [&](const Value& value) {
    return Value{&x.type, uint64_t(extend(value.bits, kBits, kIsSignExtended)) & x.type.mask()};
  };
  return integer_division({x.form, x.type, shortened(x.a), shortened(x.b)});
}

Expected integer_extreme(const Point& x) {
  const Integer a = x.a.integer(), b = x.b.integer(), chosen = x.is("min") ? std::min(a, b) : std::max(a, b);
  return x.is("relu") && chosen < 0 ? 0 : chosen;
}

Expected integer_distance(const Point& x) {
  const Integer a = x.a.integer(), b = x.b.integer();
  return x.c.integer() + (a < b ? b - a : a - b);
}

Expected dot_product(const Point& x) {
  const unsigned terms = x.is("dp4a") ? 4 : 2, width = 32 / terms, first_byte = x.is("hi") ? 2 : 0;
  Integer sum = x.c.bits;
  for (unsigned term = 0; term < terms; ++term) {
    sum += extend(x.a.bits >> term * width, width, x.form.types[0]->kind == Type::kSigned) *
           extend(x.b.bits >> (first_byte + term) * 8, 8, x.form.types[1]->kind == Type::kSigned);
  }
  return sum;
}

constexpr Case kIntegerCases[] = {
    {"add.($int|u16x2|s16x2|sat.s32) d, a, b", "dab:0", integer_sum},
    {"sub.($int|sat.s32) d, a, b", "dab:0", integer_sum},
    {"mul.(lo|hi).($int) d, a, b", "dab:0", integer_product},
    {"mul.wide.(u16|s16|$word) d, a, b", "d:wide ab:0", integer_product},
    {"mul24.(lo|hi).($word) d, a, b", "dab:0", integer_product},
    {"mad.((lo|hi).($int)|hi.sat.s32) d, a, b, c", "dabc:0", integer_product},
    {"mad.wide.(u16|s16|$word) d, a, b, c", "dc:wide ab:0", integer_product},
    {"mad24.((lo|hi).($word)|hi.sat.s32) d, a, b, c", "dabc:0", integer_product},
    {"sad.($int) d, a, b, c", "dabc:0", integer_distance},
    {"(div|rem).($int) d, a, b", "dab:0", integer_division},
    {"(div|rem).($word) d, t, u", "dab:0", short_division<16, true>, "cvt.s32.s16 t, a; cvt.s32.s16 u, b;"},
    {"(div|rem).($word) d, t, u", "dab:0", short_division<22, false>,
     "and.b32 t, a, 0x3fffff; and.b32 u, b, 0x3fffff;"},
    {"(div|rem).($word) d, t, u", "dab:0", short_division<23, false>,
     "and.b32 t, a, 0x7fffff; and.b32 u, b, 0x7fffff;"},
    {"(div|rem).($word) d, t, u", "dab:0", short_division<24, false>,
     "and.b32 t, a, 0xffffff; and.b32 u, b, 0xffffff;"},
    {"(div|rem).(u64|s64) d, w, v", "dab:0", short_division<16, true>, "cvt.s64.s16 w, a; cvt.s64.s16 v, b;"},
    {"(div|rem).(u64|s64) d, w, v", "dab:0", short_division<32, true>, "cvt.s64.s32 w, a; cvt.s64.s32 v, b;"},
    {"(div|rem).(u64|s64) d, w, v", "dab:0", short_division<32, false>,
     "cvt.u64.u32 w, a; cvt.u64.u32 v, b;"},
    // nvcc moves a division above the test that guards it, which must still see a zero.
    {"(div|rem).($word) t, a, b", "dab:0", guarded_division, "", "setp.eq.b32 p, b, 0; selp.b32 d, a, t, p;"},
    {"(div|rem).(u64|s64) w, a, b", "dab:0", guarded_division, "",
     "setp.eq.b64 p, b, 0; selp.b64 d, a, w, p;"},
    {"div.u64 d, w, 1000", "da:0",
     [](const Point& x) -> Expected { return uint64_t(int32_t(x.a.bits)) / 1000; }, "cvt.s64.s32 w, a;"},
    {"abs.($signed) d, a", "da:0",
     [](const Point& x) -> Expected { return std::max(x.a.integer(), -x.a.integer()); }},
    {"neg.($signed) d, a", "da:0", [](const Point& x) -> Expected { return -x.a.integer(); }},
    {"(min|max).($int|u16x2|s16x2|relu.s32|relu.s16x2) d, a, b", "dab:0", integer_extreme},
    {"(dp4a|dp2a.lo|dp2a.hi).($word).($word) d, a, b, c", "dc:u32 ab:bytes", dot_product},
};

// The flag comes in from the last operand, a predicate, and goes out to e. Without .cc it must be unchanged.
Expected carry_chain(const Point& x) {
  const bool is_product = x.is("mad") || x.is("madc"), is_difference = x.is("sub") || x.is("subc");
  const Integer flag = is_product ? x.n.bits : x.c.bits;
  const Integer carry = x.is("addc") || x.is("subc") || x.is("madc") ? flag : 0;
  if (x.output == 'e' && !x.is("cc")) return flag;
  const Point whole{x.form, *x.a.type, x.a, x.b};
  const Integer total = is_product ? extend(product_part(whole), x.a.type->bits, false) + x.c.bits + carry
                        : is_difference ? Integer{x.a.bits} - x.b.bits - carry
                                        : Integer{x.a.bits} + x.b.bits + carry;
  return x.output == 'd' ? total : total >> x.a.type->bits != 0;
}

constexpr Case kCarryCases[] = {
    {"(add.cc|addc|addc.cc).($long) d, a, b", "dab:0 c:pred e:u32", carry_chain,
     "selp.u32 t, 1, 0, c; add.cc.u32 t, t, -1;", "addc.u32 e, 0, 0;"},
    {"(sub.cc|subc|subc.cc).($long) d, a, b", "dab:0 c:pred e:u32", carry_chain,
     "selp.u32 t, 1, 0, c; sub.cc.u32 t, 0, t;", "subc.u32 e, 0, 0; neg.s32 e, e;"},
    {"(mad.(lo|hi).cc|madc.(lo|hi)(|.cc)).($long) d, a, b, c", "dabc:0 n:pred e:u32", carry_chain,
     "selp.u32 t, 1, 0, n; add.cc.u32 t, t, -1;", "addc.u32 e, 0, 0;"},
};

}  // namespace

Cases integer_cases() { return kIntegerCases; }
Cases carry_cases() { return kCarryCases; }

}  // namespace transom::conformance
