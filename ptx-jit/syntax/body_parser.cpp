#include <unordered_set>

#include "ptx-jit/syntax/constants.h"
#include "ptx-jit/syntax/declarations.h"
#include "ptx-jit/syntax/limits.h"
#include "ptx-jit/syntax/parser.h"
#include "ptx-jit/syntax/scopes.h"
#include "support/text.h"

namespace transom::jit::ptx {
namespace {

class BodyParser {
 public:
  explicit BodyParser(const Function& function)
      : function_(function),
        unit_(*function.unit),
        lexer_(unit_, function.body),
        scopes_(unit_, body_.labels) {}

  Body parse() {
    scopes_.open();
    for (const Variable& result : function_.results) scopes_.declare(result);
    for (const Variable& parameter : function_.parameters) scopes_.declare(parameter);
    parse_block();
    scopes_.close();
    resolve_labels();
    return std::move(body_);
  }

 private:
  using Kind = Operand::Kind;

  void parse_block() {
    const Lexer::Nesting nesting(lexer_);
    lexer_.expect("{");
    scopes_.open();
    while (!lexer_.accept("}")) parse_statement();
    scopes_.close();
  }

  void parse_statement() {
    if (lexer_.at(Token::Kind::kName)) {
      const std::string_view name = lexer_.next();
      return lexer_.accept(":") ? parse_label(name) : parse_instruction(name, std::nullopt);
    }
    if (lexer_.accept("@")) {
      Operand guard = parse_simple_operand();
      if (guard.kind != Kind::kRegister || guard.type != kPred) {
        unit_.fail(guard.text, text("{} is not a predicate register", quoted(guard.text)));
      }
      return parse_instruction(lexer_.expect(Token::Kind::kName, "an instruction"), std::move(guard));
    }
    if (lexer_.at("{")) return parse_block();
    if (skip_annotation(lexer_) || lexer_.accept(";")) return;
    const Linkage linkage = lexer_.accept(".extern") ? Linkage::kExtern : Linkage::kInternal;
    if (!at_variable(lexer_)) lexer_.fail_expecting("an instruction or a declaration");
    for (Variable& variable : parse_variables(lexer_, linkage)) {
      if (body_.variables.size() == kMaxDeclarations) {
        unit_.refuse_size(variable.name, text("more than {} declarations", kMaxDeclarations));
      }
      scopes_.declare(body_.variables.emplace_back(std::move(variable)));
    }
  }

  void parse_label(std::string_view name) {
    if (lexer_.accept(".branchtargets")) {
      std::vector<uint32_t> targets = parse_branch_targets();
      body_.labels[scopes_.define_label(name, Label::Kind::kBranchTargets)].targets = std::move(targets);
    } else if (lexer_.accept(".calltargets")) {
      do {
        lexer_.expect(Token::Kind::kName, "a function");
      } while (lexer_.accept(","));
      scopes_.define_label(name, Label::Kind::kCallTargets);
    } else if (lexer_.accept(".callprototype")) {
      Function prototype;
      parse_signature(lexer_, prototype);
      scopes_.define_label(name, Label::Kind::kCallTargets);
    } else {
      body_.labels[scopes_.define_label(name, Label::Kind::kCode)].instruction = body_.instructions.size();
      code_labels_.insert(name);
      return;
    }
    lexer_.expect(";");
  }

  std::vector<uint32_t> parse_branch_targets() {
    std::vector<uint32_t> targets;
    do {
      const std::string_view name = lexer_.expect(Token::Kind::kName, "a label");
      if (!lexer_.accept("<")) {
        targets.push_back(scopes_.use_label(name));
        continue;
      }
      const uint64_t count = parse_count(lexer_, kMaxDeclarations);
      lexer_.expect(">");
      for (uint64_t index = 0; index < count; ++index) {
        count_operand();
        targets.push_back(scopes_.use_label(find_label_text(name, index)));
      }
    } while (lexer_.accept(","));
    return targets;
  }

  // Names are views of the text, so a label of the range `N<5>` is looked for where it is written out.
  std::string_view find_label_text(std::string_view prefix, uint64_t index) {
    if (!scanned_labels_) {
      for (Lexer scan = lexer_; !scan.at(Token::Kind::kEnd);) {
        if (const std::string_view word = scan.next(); scan.at(":")) code_labels_.insert(word);
      }
      scanned_labels_ = true;
    }
    const std::string name = text("{}{}", prefix, index);
    const auto found = code_labels_.find(name);
    if (found == code_labels_.end()) unit_.fail(prefix, text("{} is not declared", quoted(name)));
    return *found;
  }

  void parse_instruction(std::string_view name, std::optional<Operand> guard) {
    count_operand();
    std::string_view last = name;
    while (lexer_.at(Token::Kind::kDotWord)) last = lexer_.next();
    Instruction instruction{{name.begin(), last.end()}, std::move(guard)};
    in_call_ = name == "call";
    if (!lexer_.at(";")) {
      instruction.operands.reserve(3);
      do {
        instruction.operands.push_back(parse_operand());
      } while (lexer_.accept(","));
    }
    lexer_.expect(";");
    body_.instructions.push_back(std::move(instruction));
  }

  void count_operand() {
    if (++operands_ > kMaxOperands)
      lexer_.refuse_size(text("more than {} operands in one function", kMaxOperands));
  }

  Operand parse_operand() {
    Operand operand = lexer_.at("[")               ? parse_group(Kind::kAddress, "]")
                      : lexer_.at("{")             ? parse_group(Kind::kVector, "}")
                      : lexer_.at("(") && in_call_ ? parse_group(Kind::kList, ")")
                                                   : parse_simple_operand();
    if (!lexer_.accept("|")) return operand;
    Operand pair{.kind = Kind::kPair, .text = operand.text};
    pair.parts.push_back(std::move(operand));
    pair.parts.push_back(parse_simple_operand());
    return pair;
  }

  Operand parse_group(Kind kind, std::string_view closer) {
    const Lexer::Nesting nesting(lexer_);
    count_operand();
    Operand group{.kind = kind, .text = lexer_.next()};
    if (kind == Kind::kList && lexer_.accept(closer)) return group;
    do {
      group.parts.push_back(parse_operand());
    } while (lexer_.accept(","));
    lexer_.expect(closer);
    if (kind == Kind::kAddress) lexer_.accept(".unified");
    return group;
  }

  Operand parse_simple_operand() {
    count_operand();
    const Token second = lexer_.at("!") || lexer_.at("-") ? lexer_.peek_second() : Token{};
    const bool is_negated = second.kind == Token::Kind::kName && second.text != "WARP_SZ";
    if (is_negated) lexer_.next();
    Operand operand{.is_negated = is_negated, .text = lexer_.peek().text};
    if (at_constant(lexer_)) {
      const Constant constant = parse_constant(lexer_);
      operand.kind = constant.is_integer()                      ? Kind::kInteger
                     : constant.kind == Constant::Kind::kSingle ? Kind::kSingle
                                                                : Kind::kDouble;
      operand.value = constant.bits;
      return operand;
    }
    lexer_.expect(Token::Kind::kName, "an operand");
    if (lexer_.at(Token::Kind::kDotWord)) operand.selector = lexer_.next().substr(1);
    resolve(operand);
    if (operand.variable() != nullptr && lexer_.at("["))
      operand.parts = parse_group(Kind::kAddress, "]").parts;
    if (lexer_.at("+") || lexer_.at("-")) operand.value = parse_integer(lexer_);
    return operand;
  }

  void resolve(Operand& operand) {
    if (operand.text == "_") return;
    if (const Scopes::Binding binding = scopes_.find(operand.text); binding.variable != nullptr) {
      if (binding.variable->space == Space::kRegister) return resolve_register(operand, binding);
      operand.kind = Kind::kSymbol;
      operand.symbol = binding.variable;
    } else if (const auto found = unit_.symbols.find(operand.text); found != unit_.symbols.end()) {
      operand.kind = Kind::kSymbol;
      operand.symbol = found->second;
    } else if (operand.text.starts_with('%')) {
      operand.kind = Kind::kSpecial;
    } else {
      operand.kind = Kind::kLabel;
      operand.index = scopes_.use_label(operand.text);
    }
  }

  // A vector register is as many scalar ones.
  void resolve_register(Operand& operand, const Scopes::Binding& binding) {
    operand.kind = Kind::kRegister;
    operand.type = binding.variable->type;
    operand.index = binding.first_register;
    const uint32_t length = binding.variable->vector_length;
    if (length == 1) return;
    if (operand.selector.empty()) {
      operand.parts = std::vector<Operand>(length, operand);
      for (uint32_t lane = 0; lane < length; ++lane) operand.parts[lane].index += lane;
      operand.kind = Kind::kVector;
      operands_ += length;
      return;
    }
    const size_t found = std::string_view("xyzwrgba").find(operand.selector);
    if (operand.selector.size() != 1 || found == std::string_view::npos || found % 4 >= length) {
      unit_.fail(operand.selector,
                 text("{} has no element {}", quoted(operand.text), quoted(operand.selector)));
    }
    operand.index += found % 4;
    operand.selector = {};
  }

  void resolve_labels() {
    for (Instruction& instruction : body_.instructions) {
      for (Operand& operand : instruction.operands) {
        if (operand.kind == Kind::kLabel) operand.index = scopes_.resolve_label(operand.index);
      }
    }
    for (Label& label : body_.labels) {
      for (uint32_t& target : label.targets) target = scopes_.resolve_label(target);
    }
  }

  const Function& function_;
  const Unit& unit_;
  Lexer lexer_;
  Body body_;
  Scopes scopes_;
  std::unordered_set<std::string_view> code_labels_;
  bool scanned_labels_ = false;
  bool in_call_ = false;
  uint64_t operands_ = 0;
};

}  // namespace

Body parse_body(const Function& function) { return BodyParser(function).parse(); }

}  // namespace transom::jit::ptx
