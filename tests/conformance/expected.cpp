#include "tests/conformance/expected.h"

#include <charconv>
#include <cmath>

namespace transom::conformance {

std::optional<uint64_t> Expected::only(unsigned width) const {
  if (kind_ != kEither || first_ != second_) return std::nullopt;
  return extend(first_, width, false);
}

bool Expected::allows(uint64_t got, const Type& type, unsigned width) const {
  const auto rank = [&](uint64_t bits) {
    return (bits & type.sign_bit()) != 0 ? ~bits & type.mask() : bits | type.sign_bit();
  };
  switch (kind_) {
    case kEither: return got == extend(first_, width, false) || got == extend(second_, width, false);
    case kBetween:
      return extend(got, type.unused_bits, false) == 0 && rank(first_) <= rank(got) &&
             rank(got) <= rank(second_);
    case kNan: return std::isnan(type.decode(got));
    default: return true;
  }
}

std::string Expected::describe(unsigned width) const {
  std::string first = hexadecimal(extend(first_, width, false));
  if (kind_ == kNan) return "a NaN";
  if (first_ == second_) return first;
  return first + (kind_ == kBetween ? " to " : " or ") + hexadecimal(extend(second_, width, false));
}

std::string hexadecimal(uint64_t value) {
  char digits[16];
  return "0x" + std::string(digits, std::to_chars(digits, std::end(digits), value, 16).ptr);
}

}  // namespace transom::conformance
