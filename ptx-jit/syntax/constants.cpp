#include "ptx-jit/syntax/constants.h"

#include <bit>
#include <charconv>
#include <utility>

#include "support/text.h"

namespace transom::jit::ptx {
namespace {

using ConstantKind = Constant::Kind;

Constant from_double(double value) { return {ConstantKind::kDouble, std::bit_cast<uint64_t>(value)}; }
Constant from_truth(bool value) { return {ConstantKind::kSigned, value}; }

bool read_digits(std::string_view digits, int base, uint64_t& value) {
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  return error == std::errc() && stop == digits.end();
}

std::optional<Constant> read_literal(std::string_view word) {
  const char prefix = word.size() > 2 && word[0] == '0' ? static_cast<char>(word[1] | 0x20) : '\0';
  uint64_t bits = 0;
  if (prefix == 'f' || prefix == 'd') {
    if (word.size() != (prefix == 'f' ? 10 : 18) || !read_digits(word.substr(2), 16, bits))
      return std::nullopt;
    return Constant{prefix == 'f' ? ConstantKind::kSingle : ConstantKind::kDouble, bits};
  }
  if (prefix != 'x' && word.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    const auto [stop, error] = std::from_chars(word.begin(), word.end(), value);
    if (error != std::errc() || stop != word.end()) return std::nullopt;
    return from_double(value);
  }
  const bool has_suffix = word.ends_with('U');
  if (has_suffix) word.remove_suffix(1);
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : word[0] == '0' ? 8 : 10;
  if (!read_digits(word.substr(base == 16 || base == 2 ? 2 : 0), base, bits)) return std::nullopt;
  return Constant{has_suffix || bits >> 63 != 0 ? ConstantKind::kUnsigned : ConstantKind::kSigned, bits};
}

// `.5` looks like a modifier to the lexer.
bool at_literal(const Lexer& lexer) {
  return lexer.at(Token::Kind::kNumber) || (lexer.at(Token::Kind::kDotWord) && lexer.peek().text[1] <= '9');
}

Constant parse_literal(Lexer& lexer) {
  if (lexer.accept("WARP_SZ")) return {ConstantKind::kSigned, 32};
  if (!at_literal(lexer)) lexer.fail_expecting("a number");
  const auto literal = read_literal(lexer.peek().text);
  if (!literal) lexer.fail(text("{} is not a valid number", quoted(lexer.peek().text)));
  lexer.next();
  return *literal;
}

Constant parse_unary(Lexer& lexer) {
  if (!lexer.at(Token::Kind::kPunctuation)) return parse_literal(lexer);
  if (!at_constant(lexer)) lexer.fail_expecting("a number");
  const Lexer::Nesting nesting(lexer);
  const std::string_view mark = lexer.next();
  const bool is_cast = mark == "(" && (lexer.at(".s64") || lexer.at(".u64"));
  if (mark == "(" && !is_cast) {
    const Constant inner = parse_constant(lexer);
    lexer.expect(")");
    return inner;
  }
  const bool to_signed = is_cast && lexer.next() == ".s64";
  if (is_cast) lexer.expect(")");
  const Constant value = parse_unary(lexer);
  if (mark == "+") return value;
  if (mark == "-" && value.is_integer()) return {value.kind, -value.bits};
  if (mark == "-") return {value.kind, value.bits ^ 1ULL << (value.kind == ConstantKind::kSingle ? 31 : 63)};
  if (!value.is_integer()) lexer.unit().fail(mark, "this operator needs an integer");
  if (mark == "!") return from_truth(value.bits == 0);
  return {to_signed ? ConstantKind::kSigned : ConstantKind::kUnsigned, is_cast ? value.bits : ~value.bits};
}

int precedence(const Token& token) {
  static constexpr std::pair<std::string_view, int> kOperators[] = {
      {"*", 10}, {"/", 10}, {"%", 10}, {"+", 9},  {"-", 9}, {"<<", 8}, {">>", 8}, {"<", 7},  {">", 7},
      {"<=", 7}, {">=", 7}, {"==", 6}, {"!=", 6}, {"&", 5}, {"^", 4},  {"|", 3},  {"&&", 2}, {"||", 1}};
  if (token.kind != Token::Kind::kPunctuation || token.text == "," || token.text == ";") return 0;
  for (const auto& [mark, level] : kOperators) {
    if (mark == token.text) return level;
  }
  return 0;
}

template <class Number>
std::optional<Constant> compare_numbers(std::string_view mark, Number a, Number b) {
  if (mark == "<") return from_truth(a < b);
  if (mark == ">") return from_truth(a > b);
  if (mark == "<=") return from_truth(a <= b);
  if (mark == ">=") return from_truth(a >= b);
  if (mark == "==") return from_truth(a == b);
  if (mark == "!=") return from_truth(a != b);
  return std::nullopt;
}

std::optional<Constant> apply_to_floats(std::string_view mark, double a, double b) {
  if (mark == "+") return from_double(a + b);
  if (mark == "-") return from_double(a - b);
  if (mark == "*") return from_double(a * b);
  if (mark == "/") return from_double(a / b);
  return compare_numbers(mark, a, b);
}

std::optional<Constant> apply_to_integers(std::string_view mark, Constant left, Constant right) {
  const uint64_t a = left.bits;
  const uint64_t b = right.bits;
  const auto signed_a = static_cast<int64_t>(a);
  const auto signed_b = static_cast<int64_t>(b);
  const bool is_signed = left.kind == ConstantKind::kSigned && right.kind == ConstantKind::kSigned;
  const ConstantKind kind = is_signed ? ConstantKind::kSigned : ConstantKind::kUnsigned;
  if ((mark == "/" || mark == "%") && b == 0) return std::nullopt;
  if (mark == "/" && is_signed) return Constant{kind, signed_b == -1 ? -a : uint64_t(signed_a / signed_b)};
  if (mark == "/") return Constant{kind, a / b};
  if (mark == "%") return Constant{ConstantKind::kSigned, a % b};
  if (mark == "+") return Constant{kind, a + b};
  if (mark == "-") return Constant{kind, a - b};
  if (mark == "*") return Constant{kind, a * b};
  if (mark == "&") return Constant{kind, a & b};
  if (mark == "|") return Constant{kind, a | b};
  if (mark == "^") return Constant{kind, a ^ b};
  if (mark == "&&") return from_truth(a != 0 && b != 0);
  if (mark == "||") return from_truth(a != 0 || b != 0);
  if (mark == "<<") return Constant{left.kind, b < 64 ? a << b : 0};
  if (mark == ">>" && left.kind == ConstantKind::kUnsigned) return Constant{left.kind, b < 64 ? a >> b : 0};
  if (mark == ">>") return Constant{left.kind, uint64_t(signed_a >> std::min<uint64_t>(b, 63))};
  return is_signed ? compare_numbers(mark, signed_a, signed_b) : compare_numbers(mark, a, b);
}

Constant parse_binary(Lexer& lexer, int weakest) {
  Constant left = parse_unary(lexer);
  for (int level = precedence(lexer.peek()); level >= weakest; level = precedence(lexer.peek())) {
    const std::string_view mark = lexer.next();
    const Constant right = parse_binary(lexer, level + 1);
    const auto result = left.is_integer() && right.is_integer()
                            ? apply_to_integers(mark, left, right)
                            : apply_to_floats(mark, left.as_double(), right.as_double());
    if (!result) lexer.unit().fail(mark, text("{} has no value for these operands", quoted(mark)));
    left = *result;
  }
  return left;
}

}  // namespace

double Constant::as_double() const {
  switch (kind) {
    case Kind::kSigned: return static_cast<double>(static_cast<int64_t>(bits));
    case Kind::kUnsigned: return static_cast<double>(bits);
    case Kind::kSingle: return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case Kind::kDouble: break;
  }
  return std::bit_cast<double>(bits);
}

uint64_t Constant::bits_as(Type type) const {
  if (type == kPred) return bits != 0;
  if (is_integer() && type != kF32 && type != kF64) return bits;
  if (type.bits() == 64) return std::bit_cast<uint64_t>(as_double());
  if (type.bits() == 16) return std::bit_cast<uint16_t>(static_cast<_Float16>(as_double()));
  return kind == Kind::kSingle ? bits : std::bit_cast<uint32_t>(static_cast<float>(as_double()));
}

bool at_constant(const Lexer& lexer) {
  if (!lexer.at(Token::Kind::kPunctuation)) return at_literal(lexer) || lexer.at("WARP_SZ");
  return lexer.at("-") || lexer.at("+") || lexer.at("~") || lexer.at("!") || lexer.at("(");
}

Constant parse_constant(Lexer& lexer) {
  const Constant condition = parse_binary(lexer, 1);
  if (!lexer.accept("?")) return condition;
  const Lexer::Nesting nesting(lexer);
  const Constant if_true = parse_constant(lexer);
  lexer.expect(":");
  const Constant if_false = parse_constant(lexer);
  Constant chosen = condition.bits != 0 ? if_true : if_false;
  if (chosen.is_integer() && if_true.kind != if_false.kind) chosen.kind = ConstantKind::kUnsigned;
  return chosen;
}

uint64_t parse_integer(Lexer& lexer) {
  const std::string_view start = lexer.peek().text;
  const Constant value = parse_constant(lexer);
  if (!value.is_integer()) lexer.unit().fail(start, "expected an integer");
  return value.bits;
}

uint64_t parse_count(Lexer& lexer, uint64_t most) {
  const std::string_view start = lexer.peek().text;
  const Constant value = parse_literal(lexer);
  if (!value.is_integer() || value.bits > most) {
    lexer.unit().fail(start, text("expected an integer no greater than {}", most));
  }
  return value.bits;
}

}  // namespace transom::jit::ptx
