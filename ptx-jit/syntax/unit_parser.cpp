#include <charconv>

#include "ptx-jit/syntax/constants.h"
#include "ptx-jit/syntax/declarations.h"
#include "ptx-jit/syntax/limits.h"
#include "ptx-jit/syntax/parser.h"
#include "support/text.h"

namespace transom::jit::ptx {
namespace {

class UnitParser {
 public:
  explicit UnitParser(Unit& unit) : unit_(unit), lexer_(unit, unit.source) {}

  void parse() {
    parse_version();
    if (!lexer_.at(".target")) lexer_.fail_expecting("'.target'");
    while (!lexer_.at(Token::Kind::kEnd)) parse_statement();
  }

 private:
  void parse_version() {
    lexer_.expect(".version");
    const std::string_view number = lexer_.peek().text;
    double version = 0;
    if (std::from_chars(number.begin(), number.end(), version).ptr != number.end() ||
        !lexer_.at(Token::Kind::kNumber) || version < 1 || version >= 1000) {
      lexer_.fail_expecting("a version such as 8.0");
    }
    unit_.version = static_cast<uint32_t>((version + 0.01) * 10);
    lexer_.next();
  }

  void parse_target() {
    do {
      const std::string_view name = lexer_.expect(Token::Kind::kName, "a target such as sm_80");
      if (name.starts_with("sm_") || name.starts_with("compute_")) {
        std::from_chars(name.begin() + name.find('_') + 1, name.end(), unit_.target);
        if (unit_.target < 10) unsupported(name, "target");
      } else if (name == "map_f64_to_f32") {
        if (unit_.source.find(".f64") != std::string_view::npos)
          unsupported(name, "with .f64 in use, the option");
      } else if (name != "debug" && name != "texmode_unified" && name != "texmode_independent") {
        unit_.fail(name, text("unknown target {}", quoted(name)));
      }
    } while (lexer_.accept(","));
  }

  [[noreturn]] void unsupported(std::string_view word, std::string_view what) const {
    unit_.fail(word, text("{} {} is not supported", what, quoted(word)), Error::Kind::kUnsupported);
  }

  void parse_statement() {
    if (skip_annotation(lexer_) || lexer_.accept(";")) return;
    if (lexer_.accept(".target")) return parse_target();
    if (lexer_.accept(".address_size")) {
      if (lexer_.at("32")) unsupported(lexer_.peek().text, "address size");
      return lexer_.expect("64");
    }
    if (lexer_.accept(".section")) {
      lexer_.next();
      lexer_.skip_block();
      return;
    }
    if (lexer_.accept(".alias")) {
      const std::string_view name = lexer_.expect(Token::Kind::kName, "a name");
      lexer_.expect(",");
      unit_.aliases.emplace_back(name, lexer_.expect(Token::Kind::kName, "a name"));
      return lexer_.expect(";");
    }
    const Linkage linkage = parse_linkage();
    if (lexer_.at(".entry") || lexer_.at(".func")) return parse_function(linkage);
    if (!at_variable(lexer_) || lexer_.at(".reg") || lexer_.at(".local") || lexer_.at(".param"))
      lexer_.fail_expecting("a declaration");
    for (Variable& variable : parse_variables(lexer_, linkage)) {
      declare(unit_.variables.emplace_back(std::move(variable)));
    }
  }

  Linkage parse_linkage() {
    if (lexer_.accept(".extern")) return Linkage::kExtern;
    if (lexer_.accept(".visible")) return Linkage::kVisible;
    if (lexer_.accept(".weak")) return Linkage::kWeak;
    return lexer_.accept(".common") ? Linkage::kCommon : Linkage::kInternal;
  }

  void parse_function(Linkage linkage) {
    Function& function = unit_.functions.emplace_back();
    function.is_kernel = lexer_.next() == ".entry";
    parse_signature(lexer_, function);
    if (lexer_.at("{")) {
      const Lexer::SkippedBlock block = lexer_.skip_block();
      function.body = block.text;
      function.declares_module_variables = block.declares_module_variables;
      function.linkage = linkage == Linkage::kExtern ? Linkage::kVisible : linkage;
    } else {
      if (!lexer_.accept(";") && !lexer_.at(Token::Kind::kDotWord)) lexer_.fail_expecting("'{' or ';'");
      function.linkage = Linkage::kExtern;
    }
    declare(function);
  }

  // A definition replaces the declarations of its name.
  void declare(Symbol& symbol) {
    if (unit_.functions.size() + unit_.variables.size() > kMaxDeclarations) {
      unit_.refuse_size(symbol.name, text("more than {} declarations", kMaxDeclarations));
    }
    Symbol*& known = unit_.symbols.try_emplace(symbol.name, &symbol).first->second;
    if (known == &symbol) return;
    const bool defined_twice = known->linkage != Linkage::kExtern && symbol.linkage != Linkage::kExtern;
    if (defined_twice || known->is_function != symbol.is_function) {
      unit_.fail(symbol.name, text("{} is defined twice", quoted(symbol.name)));
    }
    if (known->linkage == Linkage::kExtern) known = &symbol;
  }

  Unit& unit_;
  Lexer lexer_;
};

}  // namespace

void parse_unit(std::string_view source, Unit& unit) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  unit.source = source.substr(0, source.find_last_not_of('\0') + 1);
  if (source.starts_with("\xff\xfe") || source.starts_with("\xfe\xff")) {
    unit.fail(source, "the text is UTF-16; save it as ASCII or UTF-8");
  }
  UnitParser(unit).parse();
}

}  // namespace transom::jit::ptx
