#include "ptx-jit/syntax/lexer.h"

#include <algorithm>
#include <array>

#include "ptx-jit/syntax/limits.h"
#include "support/text.h"

namespace transom::jit::ptx {
namespace {

enum LetterClass : uint8_t { kBlank = 1, kDigit = 2, kWordLetter = 4, kMark = 8, kNotableInBlock = 16 };

constexpr std::array<uint8_t, 256> kLetterClasses = [] {
  std::array<uint8_t, 256> classes{};
  const auto add = [&](std::string_view letters, uint8_t flags) {
    for (const char letter : letters) classes[letter] |= flags;
  };
  add(" \t\r\n\f\v", kBlank);
  add("0123456789", kDigit | kWordLetter);
  add("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_$", kWordLetter);
  add("{}[]()<>,;:@!~+-*/%&|^?=", kMark);
  add("{}/\".", kNotableInBlock);
  return classes;
}();

bool is(char letter, LetterClass wanted) {
  return (kLetterClasses[static_cast<uint8_t>(letter)] & wanted) != 0;
}

bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }

bool starts_with_word(std::string_view rest, std::string_view word) {
  return rest.size() > word.size() && rest.starts_with(word) && !is(rest[word.size()], kWordLetter);
}

}  // namespace

Lexer::Lexer(const Unit& unit, std::string_view range)
    : unit_(&unit), next_(range.data()), end_(range.data() + range.size()) {
  next();
}

Lexer::Nesting::Nesting(Lexer& lexer) : lexer_(lexer) {
  if (lexer.depth_ >= kMaxNesting) lexer.refuse_size(text("nesting is deeper than {} levels", kMaxNesting));
  ++lexer.depth_;
}

Token Lexer::peek_second() const {
  Lexer copy = *this;
  copy.next();
  return copy.token_;
}

std::string_view Lexer::next() {
  const std::string_view passed = token_.text;
  skip_blanks();
  const char* start = next_;
  token_.kind = scan();
  token_.text = {start, next_};
  return passed;
}

void Lexer::expect(std::string_view spelling) {
  if (!accept(spelling)) fail_expecting(quoted(spelling));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail_expecting(what);
  return next();
}

void Lexer::fail_expecting(std::string_view what) const {
  fail(text("expected {}, found {}", what, at(Token::Kind::kEnd) ? "the end" : quoted(token_.text)));
}

void Lexer::skip_line() {
  next_ = std::find_if(next_, end_, ends_line);
  next();
}

Lexer::SkippedBlock Lexer::skip_block() {
  if (!at("{")) fail_expecting("'{'");
  SkippedBlock block;
  for (size_t depth = 1; depth > 0;) {
    while (next_ != end_ && !is(*next_, kNotableInBlock)) ++next_;
    if (next_ == end_) fail("this '{' is never closed");
    if (*next_ == '"') {
      skip_string();
    } else if (!skip_comment()) {
      if (*next_ == '{') ++depth;
      if (*next_ == '}') --depth;
      if (*next_ == '.' && !is(next_[-1], kWordLetter)) {
        const std::string_view rest(next_, end_);
        block.declares_module_variables |=
            starts_with_word(rest, ".global") || starts_with_word(rest, ".const");
      }
      ++next_;
    }
  }
  block.text = {std::to_address(token_.text.begin()), next_};
  next();
  return block;
}

void Lexer::skip_blanks() {
  do {
    while (next_ != end_ && is(*next_, kBlank)) ++next_;
  } while (skip_comment());
}

// The line markers that a C preprocessor leaves count as comments.
bool Lexer::skip_comment() {
  if (ahead(0) != '/' && ahead(0) != '#') return false;
  const std::string_view rest(next_, end_);
  if (rest.starts_with("//") || rest.starts_with("#line") ||
      (rest.starts_with("# ") && is(ahead(2), kDigit))) {
    next_ = std::find_if(next_, end_, ends_line);
    return true;
  }
  if (!rest.starts_with("/*")) return false;
  const size_t close = rest.find("*/", 2);
  if (close == std::string_view::npos) unit_->fail(rest, "this comment is never closed");
  next_ += close + 2;
  return true;
}

void Lexer::skip_string() {
  const std::string_view rest(next_, end_);
  for (++next_; ahead(0) != '"'; ++next_) {
    if (next_ == end_ || *next_ == '\n') unit_->fail(rest, "this string is never closed");
    if (*next_ == '\\' && (ahead(1) == '"' || ahead(1) == '\\')) ++next_;
  }
  ++next_;
}

void Lexer::skip_word() {
  while (next_ != end_ && is(*next_, kWordLetter)) ++next_;
}

void Lexer::skip_number() {
  const bool is_decimal =
      ahead(0) != '0' || std::string_view("xXfFdD").find(ahead(1)) == std::string_view::npos;
  skip_word();
  if (!is_decimal) return;
  if (ahead(0) == '.') {
    ++next_;
    skip_word();
  }
  if ((next_[-1] == 'e' || next_[-1] == 'E') && (ahead(0) == '+' || ahead(0) == '-')) {
    ++next_;
    skip_word();
  }
}

Token::Kind Lexer::scan() {
  if (next_ == end_) return Token::Kind::kEnd;
  const char first = *next_;
  if (is(first, kDigit)) {
    skip_number();
    return Token::Kind::kNumber;
  }
  if (is(first, kWordLetter) || (first == '%' && is(ahead(1), kWordLetter))) {
    ++next_;
    skip_word();
    return Token::Kind::kName;
  }
  if (first == '.' && is(ahead(1), kWordLetter)) {
    ++next_;
    for (skip_word(); ahead(0) == ':' && ahead(1) == ':'; skip_word()) next_ += 2;
    return Token::Kind::kDotWord;
  }
  if (first == '"') {
    skip_string();
    return Token::Kind::kString;
  }
  if (!is(first, kMark)) unit_->fail({next_, 1}, text("unexpected character {}", quoted({next_, 1})));
  const char second = ahead(1);
  const bool doubled = second == first && std::string_view("<>=&|@").find(first) != std::string_view::npos;
  next_ += doubled || (second == '=' && (first == '<' || first == '>' || first == '!')) ? 2 : 1;
  return Token::Kind::kPunctuation;
}

}  // namespace transom::jit::ptx
