// The records in Services' message buffer, and the reading of printf formats, for device and host alike.
//
// The buffer is a ring of 64-bit words. A record starts with a header that is written last, so zero means
// "not yet". Numbers take one word; strings end with a zero byte and are padded to whole words.
//   printf:    format, then each width, precision and argument that the format consumes.
//   assertion: file, function, condition, line, then for each axis the block (high half) and the thread.
#pragma once
#include "transom/kernel_abi.h"

namespace transom::device {

using abi::U32;
using abi::U64;

enum class MessageKind : U32 { kPrintf = 1, kAssertion };

constexpr U64 message_header(MessageKind kind, U32 words) { return static_cast<U64>(kind) << 32 | words; }

// CUDA prints the conversions after these as they stand.
inline constexpr U32 kMaxPrintfArguments = 32;

struct Conversion {
  enum class Argument { kNone, kInt, kWord, kString };

  const char* end;  // Just past the letter.
  U32 stars;        // Widths and precisions that come from `int` arguments.
  int precision;    // -1 if absent, -2 if it is the last star.
  Argument argument;
};

template <char... Letters>
constexpr bool is_one_of(char letter) {
  return ((letter == Letters) || ...);
}

constexpr bool is_length_letter(char letter) { return is_one_of<'h', 'l', 'L', 'z', 'j', 't'>(letter); }
constexpr bool is_integer_letter(char letter) { return is_one_of<'d', 'i', 'o', 'u', 'x', 'X'>(letter); }
constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Reads the conversion whose '%' is just before `next`.
constexpr Conversion read_conversion(const char* next) {
  using Argument = Conversion::Argument;
  Conversion conversion{nullptr, 0, -1, Argument::kNone};
  bool wide = false;
  for (; is_one_of<'-', '+', ' ', '#', '.', '*'>(*next) || is_digit(*next) || is_length_letter(*next);
       ++next) {
    int& precision = conversion.precision;
    if (*next == '.') precision = 0;
    if (*next == '*') ++conversion.stars;
    if (*next == '*' && precision == 0) precision = -2;
    if (is_digit(*next) && precision >= 0 && precision < 1 << 24) {
      precision = precision * 10 + (*next - '0');
    }
    wide |= *next > 'h';
  }
  if (is_integer_letter(*next)) conversion.argument = wide ? Argument::kWord : Argument::kInt;
  if (*next == 'c') conversion.argument = Argument::kInt;
  if (is_one_of<'e', 'E', 'f', 'F', 'g', 'G', 'a', 'A', 'p'>(*next)) conversion.argument = Argument::kWord;
  if (*next == 's') conversion.argument = Argument::kString;
  conversion.end = *next == '\0' ? next : next + 1;
  return conversion;
}

}  // namespace transom::device
