// The results that PTX allows for one field.
#pragma once
#include <optional>
#include <string>

#include "tests/conformance/numbers.h"

namespace transom::conformance {

class Expected {
 public:
  // These bits, cut to the field's width.
  Expected(Integer bits) : Expected(kEither, bits, bits) {}
  static Expected either(Integer first, Integer second) { return {kEither, first, second}; }
  // Any floating-point number from one bit pattern to another, where -0 lies below +0.
  static Expected between(uint64_t low, uint64_t high) { return {kBetween, low, high}; }
  static Expected any_nan() { return {kNan, 0, 0}; }
  static Expected unspecified() { return {kUnspecified, 0, 0}; }

  bool is_unspecified() const { return kind_ == kUnspecified; }
  // Nothing, if there may be more than one result.
  std::optional<uint64_t> only(unsigned width) const;
  bool allows(uint64_t got, const Type& type, unsigned width) const;
  std::string describe(unsigned width) const;

 private:
  enum Kind { kEither, kBetween, kNan, kUnspecified };
  Expected(Kind kind, Integer first, Integer second) : kind_(kind), first_(first), second_(second) {}

  Kind kind_;
  uint64_t first_;
  uint64_t second_;
};

std::string hexadecimal(uint64_t value);

}  // namespace transom::conformance
