#include "support/printable.h"

#include <algorithm>
#include <bit>

namespace transom {
namespace {

constexpr std::pair<char32_t, char32_t> kUnprintable[] = {
    {0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},   {0x200e, 0x200f},       {0x2028, 0x202e},
    {0x2066, 0x2069}, {0xd800, 0xdfff}, {0xfffe, 0xffff}, {0x110000, 0xffffffff},
};

// The length of the first character; zero if it is unprintable or badly encoded.
size_t printable_length(std::string_view bytes) {
  constexpr char32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const unsigned char lead = bytes[0];
  const size_t ones = std::countl_one(lead);
  const size_t length = std::max<size_t>(ones, 1);
  if (ones == 1 || ones > 4 || length > bytes.size()) return 0;
  char32_t code = lead & (0x7f >> ones);
  for (const unsigned char next : bytes.substr(1, length - 1)) {
    if (next >> 6 != 2) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const auto holds_code = [&](const auto& range) { return range.first <= code && code <= range.second; };
  return code < kSmallest[length] || std::ranges::any_of(kUnprintable, holds_code) ? 0 : length;
}

}  // namespace

std::string printable(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  while (!bytes.empty()) {
    const size_t length = printable_length(bytes);
    result += bytes.substr(0, length);
    if (length == 0) result += {'\\', 'x', kDigits[bytes[0] >> 4 & 15], kDigits[bytes[0] & 15]};
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

}  // namespace transom
