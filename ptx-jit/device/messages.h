// The records in Services' message buffer, and the reading of printf formats, for device and host alike.
//
// The buffer is a ring of 64-bit words. A record starts with a header that is written last, so zero means
// "not yet". Numbers take one word; strings end with a zero byte and are padded to whole words.
//   printf:    format, then each width, precision and argument that the format consumes.
//   assertion: file, function, condition, line, block x y z, thread x y z.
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

constexpr bool is_one_of(char letter, const char* letters) {
  while (*letters != '\0' && *letters != letter) ++letters;
  return *letters != '\0';
}

// Reads the conversion whose '%' is just before `next`.
constexpr Conversion read_conversion(const char* next) {
  using Argument = Conversion::Argument;
  Conversion conversion{nullptr, 0, -1, Argument::kNone};
  bool wide = false;
  for (; is_one_of(*next, "-+ #'0123456789.*hlLzjt"); ++next) {
    int& precision = conversion.precision;
    if (*next == '.') precision = 0;
    if (*next == '*') ++conversion.stars;
    if (*next == '*' && precision == 0) precision = -2;
    if (*next >= '0' && *next <= '9' && precision >= 0 && precision < 1 << 24) {
      precision = precision * 10 + (*next - '0');
    }
    wide |= *next > 'h';
  }
  if (is_one_of(*next, "diouxXc"))
    conversion.argument = wide && *next != 'c' ? Argument::kWord : Argument::kInt;
  if (is_one_of(*next, "eEfFgGaAp")) conversion.argument = Argument::kWord;
  if (*next == 's') conversion.argument = Argument::kString;
  conversion.end = *next == '\0' ? next : next + 1;
  return conversion;
}

}  // namespace transom::device
