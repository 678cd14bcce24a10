// PTX's types, and arithmetic on them for the host's reference.
#pragma once
#include <cstdint>
#include <string_view>

namespace transom::conformance {

using Integer = __int128;
// Holds every value of every PTX type exactly, with more than the two spare bits that rounding twice needs.
using Real = long double;

enum class Rounding { kNearest, kZero, kDown, kUp, kAway };

// A type such as f16x2 has two lanes; everything else here describes one of them.
struct Type {
  enum Kind { kPredicate, kBits, kUnsigned, kSigned, kFloat };

  std::string_view name;
  Kind kind;
  unsigned bits;
  unsigned lanes = 1;
  unsigned exponent_bits = 0;
  unsigned unused_bits = 0;  // Low bits that are always zero, as in tf32.
  bool has_infinity = true;

  uint64_t mask() const { return ~uint64_t{0} >> (64 - bits); }
  uint64_t sign_bit() const { return uint64_t{1} << (bits - 1); }
  Integer lowest() const { return kind == kSigned ? -Integer{sign_bit()} : 0; }
  Integer highest() const { return kind == kSigned ? sign_bit() - 1 : mask(); }

  int fraction_bits() const { return bits - 1 - exponent_bits - unused_bits; }
  int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  Real smallest_normal() const;
  Real largest_finite() const;
  // The distance between this type's values around `value`.
  Real spacing(Real value) const;

  Real decode(uint64_t pattern) const;
  // Takes a value of this type. A NaN becomes the canonical one: all ones but the sign.
  uint64_t encode(Real value) const;
  Real round(Real value, Rounding rounding) const;
  // Replaces a subnormal value with a zero of its sign.
  Real flush(Real value) const;
};

// Null if there is no such type.
const Type* find_type(std::string_view name);

Integer extend(Integer value, unsigned bits, bool is_signed);
Real round_to_integer(Real value, Rounding rounding);

// A result that Type::round() rounds as it would round the exact one: if inexact, its last bit is set.
Real compute_for_rounding(Real (*operation)(Real, Real, Real), Real a, Real b, Real c, Rounding rounding);

}  // namespace transom::conformance
