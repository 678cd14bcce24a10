// Splits PTX into tokens, with one of look-ahead. A copy of a lexer looks further.
#pragma once
#include <string>
#include <string_view>

#include "ptx-jit/syntax/tree.h"

namespace transom::jit::ptx {

struct Token {
  enum class Kind { kEnd, kName, kDotWord, kNumber, kString, kPunctuation };

  Kind kind = Kind::kEnd;
  std::string_view text;
};

class Lexer {
 public:
  struct SkippedBlock {
    std::string_view text;
    bool declares_module_variables = false;
  };

  // `range` is a view of the unit's source.
  Lexer(const Unit& unit, std::string_view range);

  const Unit& unit() const { return *unit_; }
  const Token& peek() const { return token_; }
  Token peek_second() const;
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  bool at(std::string_view spelling) const { return token_.text == spelling; }

  std::string_view next();
  bool accept(std::string_view spelling) {
    if (!at(spelling)) return false;
    next();
    return true;
  }
  void expect(std::string_view spelling);
  std::string_view expect(Token::Kind kind, std::string_view what);

  // From the current `{` to its partner, much faster than by tokens.
  SkippedBlock skip_block();
  void skip_line();

  [[noreturn]] void fail(const std::string& message) const { unit_->fail(token_.text, message); }
  [[noreturn]] void refuse_size(const std::string& message) const {
    unit_->refuse_size(token_.text, message);
  }
  [[noreturn]] void fail_expecting(std::string_view what) const;

  // Counts one level of nesting for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(Lexer& lexer);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --lexer_.depth_; }

   private:
    Lexer& lexer_;
  };

 private:
  char ahead(size_t distance) const { return distance < size_t(end_ - next_) ? next_[distance] : '\0'; }
  void skip_blanks();
  bool skip_comment();
  void skip_string();
  void skip_word();
  void skip_number();
  Token::Kind scan();

  const Unit* unit_;
  const char* next_;
  const char* end_;
  Token token_;
  unsigned depth_ = 0;
};

}  // namespace transom::jit::ptx
