// Literals and constant expressions, which PTX evaluates in 64 bits.
#pragma once
#include <cstdint>

#include "ptx-jit/syntax/lexer.h"

namespace transom::jit::ptx {

struct Constant {
  enum class Kind { kSigned, kUnsigned, kSingle, kDouble };

  Kind kind = Kind::kSigned;
  uint64_t bits = 0;

  bool is_integer() const { return kind == Kind::kSigned || kind == Kind::kUnsigned; }
  double as_double() const;
  // What a register or variable of that type holds when given this constant.
  uint64_t bits_as(Type type) const;
};

bool at_constant(const Lexer& lexer);
Constant parse_constant(Lexer& lexer);
uint64_t parse_integer(Lexer& lexer);
// A single literal, where an operator might follow that is not part of it.
uint64_t parse_count(Lexer& lexer, uint64_t most);

}  // namespace transom::jit::ptx
