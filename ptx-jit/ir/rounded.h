// Arithmetic with a rounding other than the wave's. LLVM would move other arithmetic between a change of the
// mode and the instruction that it is for. So the whole stays one statement of inline assembly, which names
// no instruction, until passes/rounding_modes.cpp expands it.
#pragma once
#include <string_view>

#include "support/text.h"

namespace transom::jit::inline ir {

// Followed by the operation, the bits of its operands, and the hardware's number for the rounding.
inline constexpr std::string_view kRoundedStatement = "transom.rounded ";

inline std::string rounded_statement(std::string_view operation, unsigned bits, unsigned rounding) {
  return text("{}{} {} {}", kRoundedStatement, operation, bits, rounding);
}

}  // namespace transom::jit::inline ir
