#include "ptx-jit/syntax/tree.h"

#include <algorithm>

#include "support/text.h"

namespace transom::jit::ptx {

void Unit::fail(std::string_view where, const std::string& message, Error::Kind kind) const {
  const std::string_view before = source.substr(0, where.data() - source.data());
  const char line_end = source.find('\n') != std::string_view::npos ? '\n' : '\r';
  const size_t line = 1 + std::ranges::count(before, line_end);
  const size_t column = before.size() - (before.rfind(line_end) + 1) + 1;
  throw Error(kind, text("{} line {}, column {}: {}", title, line, column, message));
}

std::string quoted(std::string_view input) {
  constexpr size_t kLongest = 200;
  std::string result = "'";
  for (const char letter : input.substr(0, kLongest)) {
    result += letter >= ' ' && letter <= '~' ? std::string(1, letter) : text("\\x{:02x}", letter & 0xff);
  }
  return result + (input.size() > kLongest ? "...'" : "'");
}

}  // namespace transom::jit::ptx
