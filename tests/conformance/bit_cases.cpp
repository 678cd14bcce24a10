// Logic, shifts and bit fields.
#include <algorithm>
#include <bit>

#include "tests/conformance/cases.h"

namespace transom::conformance {
namespace {

constexpr uint32_t kNotFound = 0xffffffff;

uint64_t bit_at(uint64_t bits, uint64_t position) { return bits >> position & 1; }

Expected bitwise(const Point& x) {
  return x.is("and") ? x.a.bits & x.b.bits : x.is("or") ? x.a.bits | x.b.bits : x.a.bits ^ x.b.bits;
}

Expected lookup_logic(const Point& x) {
  uint64_t result = 0;
  for (unsigned bit = 0; bit < 32; ++bit) {
    const uint64_t entry = 4 * bit_at(x.a.bits, bit) + 2 * bit_at(x.b.bits, bit) + bit_at(x.c.bits, bit);
    result |= bit_at(x.form.immediate, entry) << bit;
  }
  if (x.output == 'd') return result;
  return x.is("and") ? result != 0 && x.n.bits != 0 : result != 0 || x.n.bits != 0;
}

Expected plain_shift(const Point& x) {
  const unsigned count = std::min<uint64_t>(x.b.bits, x.type.bits);
  return x.is("shl") ? x.a.integer() << count : x.a.integer() >> count;
}

unsigned limited_count(const Point& x, const Value& count) {
  return x.is("clamp") ? std::min<uint64_t>(count.bits, 32) : count.bits % 32;
}

Expected funnel_shift(const Point& x) {
  const uint64_t joined = x.b.bits << 32 | x.a.bits;
  return x.is("l") ? joined << limited_count(x, x.c) >> 32 : joined >> limited_count(x, x.c);
}

Expected reversed_bits(const Point& x) {
  uint64_t result = 0;
  for (unsigned bit = 0; bit < x.type.bits; ++bit) result = result << 1 | bit_at(x.a.bits, bit);
  return result;
}

Expected highest_bit(const Point& x) {
  const uint64_t magnitude = x.a.integer() < 0 ? ~x.a.integer() : x.a.integer();
  if (magnitude == 0) return kNotFound;
  return x.is("shiftamt") ? x.a.type->bits - std::bit_width(magnitude) : std::bit_width(magnitude) - 1;
}

// The case keeps the base below 32, and takes the offset from the low 7 bits of c.
Expected nth_bit(const Point& x) {
  const int base = x.b.bits % 32, offset = extend(x.c.bits, 7, true) / 4;
  if (offset == 0) return bit_at(x.a.bits, base) != 0 ? base : kNotFound;
  int remaining = std::abs(offset);
  for (int position = base; position >= 0 && position < 32; position += offset > 0 ? 1 : -1) {
    if (bit_at(x.a.bits, position) != 0 && --remaining == 0) return position;
  }
  return kNotFound;
}

// vosen/ptx_tests found that NVIDIA's hardware uses all 32 bits in the 64-bit forms.
uint64_t field_bound(const Point& x, const Value& bound) {
  return x.type.bits == 64 ? bound.bits : bound.bits % 256;
}

Expected extracted_field(const Point& x) {
  const uint64_t start = field_bound(x, x.b), length = field_bound(x, x.c), top = x.type.bits - 1;
  const bool has_sign = x.type.kind == Type::kSigned && length != 0;
  const uint64_t sign = has_sign ? bit_at(x.a.bits, std::min(start + length - 1, top)) : 0;
  uint64_t result = 0;
  for (unsigned bit = 0; bit <= top; ++bit) {
    result |= (bit < length && start + bit <= top ? bit_at(x.a.bits, start + bit) : sign) << bit;
  }
  return result;
}

Expected inserted_field(const Point& x) {
  const uint64_t start = field_bound(x, x.c), length = field_bound(x, x.n);
  uint64_t result = 0;
  for (unsigned bit = 0; bit < x.type.bits; ++bit) {
    result |= (bit >= start && bit - start < length ? bit_at(x.a.bits, bit - start) : bit_at(x.b.bits, bit))
              << bit;
  }
  return result;
}

// For each value of the selector, the source of each byte of the result, highest first.
constexpr std::pair<std::string_view, std::array<uint16_t, 4>> kPermuteModes[] = {
    {"f4e", {0x3210, 0x4321, 0x5432, 0x6543}}, {"b4e", {0x5670, 0x6701, 0x7012, 0x0123}},
    {"rc8", {0x0000, 0x1111, 0x2222, 0x3333}}, {"ecl", {0x3210, 0x3211, 0x3222, 0x3333}},
    {"ecr", {0x0000, 0x1110, 0x2210, 0x3210}}, {"rc16", {0x1010, 0x3232, 0x1010, 0x3232}},
};

Expected permuted_bytes(const Point& x) {
  uint64_t selectors = x.c.type != nullptr ? x.c.bits : x.form.immediate, result = 0;
  for (const auto& [mode, table] : kPermuteModes) {
    if (x.is(mode)) selectors = table[selectors % 4];
  }
  for (unsigned index = 0; index < 4; ++index, selectors >>= 4) {
    const uint8_t byte = (x.b.bits << 32 | x.a.bits) >> 8 * (selectors % 8);
    result |= uint64_t{(selectors & 8) == 0 ? byte : byte >= 0x80 ? 0xffU : 0U} << 8 * index;
  }
  return result;
}

constexpr Case kBitCases[] = {
    {"($logic).(pred|$bits) d, a, b", "dab:0", bitwise},
    {"not.(pred|$bits) d, a", "da:0", [](const Point& x) -> Expected { return ~x.a.bits; }},
    {"cnot.($bits) d, a", "da:0", [](const Point& x) -> Expected { return x.a.bits == 0; }},
    {"lop3.b32 d, a, b, c, 0x($hex)($hex)", "dabc:0", lookup_logic},
    {"lop3.(and|or).b32 d|e, a, b, c, 0x(00|80|40|c0|fe), n", "dabc:0 en:pred", lookup_logic},
    {"(shl.($bits)|shr.($bits|$int)) d, a, b", "da:0 b:count", plain_shift},
    {"shf.(l|r).(clamp|wrap).b32 d, a, b, c", "dab:0 c:count", funnel_shift},
    {"popc.(b32|b64) d, a", "d:u32 a:0", [](const Point& x) -> Expected { return std::popcount(x.a.bits); }},
    {"clz.(b32|b64) d, a", "d:u32 a:0",
     [](const Point& x) -> Expected { return x.a.type->bits - std::bit_width(x.a.bits); }},
    {"brev.(b32|b64) d, a", "da:0", reversed_bits},
    {"bfind(|.shiftamt).($long) d, a", "d:u32 a:0", highest_bit},
    {"fns.b32 d, a, t, u", "da:0 bc:count", nth_bit,
     "and.b32 t, b, 31; bfe.s32 u, c, 0, 7; div.s32 u, u, 4;"},
    {"bfe.($long) d, a, b, c", "da:0 bc:count", extracted_field},
    {"bfi.(b32|b64) d, a, b, c, n", "dab:0 cn:count", inserted_field},
    {"szext.(clamp|wrap).($word) d, a, b", "da:0 b:count",
     [](const Point& x) -> Expected { return extend(x.a.bits, limited_count(x, x.b), x.is("s32")); }},
    {"bmsk.(clamp|wrap).b32 d, a, b", "d:0 ab:count",
     [](const Point& x) -> Expected {
       return ((Integer{1} << limited_count(x, x.b)) - 1) << limited_count(x, x.a);
     }},
    {"prmt.b32(|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16) d, a, b, c", "dc:0 ab:bytes", permuted_bytes},
    {"prmt.b32(.f4e|.b4e|.rc8|.ecl|.ecr|.rc16) d, a, b, ($quad)", "d:0 ab:bytes", permuted_bytes},
    {"prmt.b32 d, a, b, 0x<$hex><$hex><$hex>($hex)", "d:0 ab:bytes", permuted_bytes},
};

}  // namespace

Cases bit_cases() { return kBitCases; }

}  // namespace transom::conformance
